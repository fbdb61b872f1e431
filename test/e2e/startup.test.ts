import assert from 'node:assert/strict';
import { mkdirSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { serviceOverride } from '../../sandbox/cloud-access.ts';
import {
  createWorld,
  eachCloud,
  eventually,
  NOWHERE,
  runOutrigger,
  scratchDirectory,
  scratchFile,
} from '../support/rig.ts';

const NODES_ONLY = '--controllers=cloud-node';
const NO_OUTSCALE_KEYS = { OSC_ACCESS_KEY: undefined, OSC_SECRET_KEY: undefined };

function completeConfig({ cluster }, zone = cluster.subnets[0].zone) {
  return `[Global]
Zone = ${zone}
VPC = ${cluster.vpc.id}
SubnetID = ${cluster.subnets[0].id}
KubernetesClusterID = configured
`;
}

const callsTo = ({ cloud }, service: string) => cloud.calls.filter((call) => call.service === service);
const found = (controller) => controller.logged('cloud found')[0];

async function assertRefusal(run, message: RegExp) {
  const { code, stderr } = await run;
  const plain = stderr.split('\n').filter((line) => line && !line.startsWith('{'));
  assert.equal(code, 1);
  assert.match(plain.join('\n'), message);
  assert.equal(plain.filter((line) => line.startsWith('outrigger: ')).length, 1);
  assert.doesNotMatch(stderr, /\n\s+at /);
}

describe('start-up', () => {
  eachCloud((dialect) => {
    it('learns all from metadata and its own instance, logs no secret, and stops cleanly', async () => {
      const world = await createWorld({ dialect });
      const { controlPlane: own, vpc } = world.cluster;
      const controller = await world.start({ args: [NODES_ONLY, '--profiling=false', '--profiling=false'] });
      const { region, zone, self, cluster, vpc: vpcId } = found(controller);
      assert.deepEqual(
        [region, zone, self, cluster, vpcId],
        [world.cloud.region, own.zone, own.privateDnsName, 'demo', vpc.id],
      );
      assert.equal(
        world.cloud.calls.filter(({ params }) => Object.values(params).includes(own.id)).length,
        1,
      );
      assert.equal(controller.logged(/^--profiling has no effect/).length, 1);
      assert.equal((await controller.stop()).code, 0);
      for (const secret of [world.cloud.credentials.secretAccessKey, world.controlPlane.access.token]) {
        assert.ok(!controller.output.includes(secret));
      }
    });
  });

  it('never asks metadata when the config is complete, even one saved by Notepad', async () => {
    const world = await createWorld({ dialect: 'osc' });
    const typed = `\uFEFF${completeConfig(world).toLowerCase()}  RouteTabelID = "rtb-1" ; later\n`;
    const controller = await world.start({
      config: Buffer.from(typed.replaceAll('\n', '\r\n'), 'utf16le'),
      args: [NODES_ONLY, '-v', '0'],
    });
    assert.deepEqual([found(controller).self, found(controller).cluster], ['master-dummy', 'configured']);
    assert.equal(controller.logged(/cloud\.conf:6: .*Did you mean RouteTableID/).length, 1);
    assert.deepEqual(new Set(controller.logs.map(({ level }) => level)), new Set(['info', 'warn']));
    assert.deepEqual(callsTo(world, 'metadata'), []);
  });

  it("calls an override's URL with its signing name and region, in a region that nobody knows", async () => {
    const world = await createWorld({ dialect: 'osc' });
    const { compute, loadBalancing } = world.cloud.endpoints;
    const overrides = [
      ['FCU', compute],
      ['Elastic Load Balancing', loadBalancing],
    ].map(
      ([service, url]) =>
        `[ServiceOverride "${service}"]\nService = " ${service} "\nRegion = moon-1\nURL = ${url}\nSigningRegion = ${world.cloud.region}\n`,
    );
    const config = (extra: string) =>
      `${completeConfig(world, 'moon-1a')}${extra}\n${overrides.join('SigningName = fcu\n')}`;
    const env = { OSC_ENDPOINT_FCU: NOWHERE, OSC_ENDPOINT_LBU: NOWHERE, OSC_ENDPOINT_API: undefined };
    await assertRefusal(world.run({ config: config(''), env }), /moon-1.*DisableStrictZoneCheck/);

    const controller = await world.start({
      config: config('DisableStrictZoneCheck = yes'),
      env,
      args: [NODES_ONLY],
    });
    const signatures = callsTo(world, 'compute').map((call) => `${call.signingName} ${call.signingRegion}`);
    assert.deepEqual(new Set(signatures), new Set([`fcu ${world.cloud.region}`]));
    assert.equal(controller.logged(/not a known Outscale region/).length, 1);
  });

  it("prefers Outscale's cluster tag to a project tag, and refuses two clusters", async () => {
    const world = await createWorld({ dialect: 'osc' });
    const { tags } = world.cluster.controlPlane;
    tags.project = 'unrelated';
    assert.equal(found(await world.start({ args: [NODES_ONLY] })).cluster, 'demo');
    tags['OscK8sClusterID/other'] = 'owned';
    await assertRefusal(world.run(), /name different clusters.*KubernetesClusterID/);
  });

  it('probes its rights on AWS without waiting for the first listings', async () => {
    const world = await createWorld({ dialect: 'aws' });
    const release = world.cloud.faults.hold('DescribeSecurityGroups');
    const started = world.start();
    await eventually(() =>
      world.cloud.calls.some(({ action }) => action === 'DescribeLoadBalancerAttributes'),
    );
    release();
    await started;
  });

  it('assumes RoleARN with the instance role', async () => {
    const world = await createWorld({ dialect: 'aws' });
    const { arn, sourceArn } = world.cloud.keys.addRole({
      arn: 'arn:aws:iam::123456789012:role/outrigger',
      sourceArn: 'arn:aws:eks:us-east-1:123456789012:cluster/demo',
    });
    world.cloud.metadata.roleName = 'node';
    await world.start({
      config: `[Global]\nRoleARN = ${arn}\nSourceARN = ${sourceArn}`,
      env: { AWS_ACCESS_KEY_ID: undefined, AWS_SECRET_ACCESS_KEY: undefined },
    });
    const roles = callsTo(world, 'compute').map(({ accessKeyId }) => world.cloud.keys.roleOf(accessKeyId));
    assert.deepEqual([new Set(roles), callsTo(world, 'sts').length], [new Set([arn]), 1]);
  });

  describe('picks up rotated keys', () => {
    async function assertRotation(world, rotate: (keys) => unknown) {
      const fresh = world.cloud.keys.add();
      await rotate(fresh);
      world.cloud.keys.revoke(world.cloud.credentials.accessKeyId);
      await world.initialised((await world.joinNode()).name);
      assert.equal(callsTo(world, 'oapi').at(-1).accessKeyId, fresh.accessKeyId);
      assert.equal(callsTo(world, 'oapi').filter(({ errorCode }) => errorCode).length, 1);
    }

    it('from a mounted profile whose link is swapped', async () => {
      const world = await createWorld({ dialect: 'osc' });
      const volume = scratchDirectory();
      const mount = ({ accessKeyId: access_key, secretAccessKey: secret_key }) => {
        mkdirSync(`${volume}/${access_key}`);
        writeFileSync(
          `${volume}/${access_key}/config.json`,
          JSON.stringify({ default: { access_key, secret_key } }),
        );
        symlinkSync(access_key, `${volume}/..next`);
        renameSync(`${volume}/..next`, `${volume}/..data`);
      };
      mount(world.cloud.credentials);
      symlinkSync('..data/config.json', `${volume}/config.json`);
      await world.start({
        args: [NODES_ONLY],
        env: { ...NO_OUTSCALE_KEYS, OSC_CONFIG_FILE: `${volume}/config.json` },
      });
      await assertRotation(world, mount);
    });

    it('from a Secret, which is named while it is missing', async () => {
      const world = await createWorld({ dialect: 'osc' });
      const args = [NODES_ONLY, '--credentials-secret=default/rotating'];
      await assertRefusal(world.run({ args }), /Secret default\/rotating does not exist/);
      const dataOf = (keys) => ({
        stringData: { key_id: keys.accessKeyId, access_key: keys.secretAccessKey },
      });
      await world.kube.create('secrets', {
        metadata: { name: 'rotating' },
        ...dataOf(world.cloud.credentials),
      });
      await world.start({ args });
      await assertRotation(world, (keys) => world.kube.patch('secrets', 'rotating', dataOf(keys)));
    });
  });

  describe('fails with one message', () => {
    const twice =
      serviceOverride('ec2', 'eu-west-2', NOWHERE).replace('"ec2"', '"a"') +
      serviceOverride('EC2', 'eu-west-2', NOWHERE);
    for (const [what, options, message] of [
      ['a zone of one letter', { config: '[Global]\nZone = a' }, /conf:2: Zone must be a full name/],
      [
        'every mistake in a config',
        { config: `[Global]\nDisableStrictZoneCheck = maybe\n${twice}` },
        /conf:2: Disable.*conf:8: .*already overrides/s,
      ],
      [
        'a private FCU alone',
        { env: { OSC_ENDPOINT_LBU: undefined, OSC_ENDPOINT_API: undefined } },
        /Set OSC_ENDPOINT_LBU/,
      ],
      ['no metadata', { env: { AWS_EC2_METADATA_SERVICE_ENDPOINT: NOWHERE } }, /Set Zone/],
      ['no keys', { env: NO_OUTSCALE_KEYS }, /Set OSC_ACCESS_KEY and OSC_SECRET_KEY/],
      ['a wrong key', { env: { OSC_SECRET_KEY: 'wrong' } }, /were refused.*OSC_SECRET_KEY/],
      ['no kubeconfig outside a pod', { args: ['--kubeconfig='] }, /Pass --kubeconfig/],
      [
        'election times that cannot work',
        { args: ['--leader-elect', '--leader-elect-lease-duration=9s'] },
        /must be longer/,
      ],
    ]) {
      it(`for ${what}`, async () =>
        assertRefusal((await createWorld({ dialect: 'osc' })).run(options), message));
    }

    it('for a policy with no ec2 action, which names all that is required', async () => {
      const world = await createWorld({ dialect: 'aws' });
      world.cloud.faults.deny('ec2:*', 'DescribeTags', 'DescribeTargetGroups');
      await assertRefusal(
        world.run(),
        /ec2:DescribeInstances, ec2:DescribeRouteTables, .*Subnets, elasticloadbalancing:DescribeTargetGroups\.$/,
      );
    });
  });

  it('prints its version, its help and what a config says, with no cluster', async () => {
    const [version, help, checked] = await Promise.all([
      runOutrigger(['--version']),
      runOutrigger(['-h']),
      runOutrigger(['check-config', scratchFile('cloud.conf', '[global]\nvpc = vpc-1#2\n')]),
    ]);
    assert.match(version.stdout, /^outrigger v\d+\.\d+\.\d+\n$/);
    assert.match(help.stdout, /^Leader election:\n {2}--leader-elect /m);
    assert.match(checked.stdout, /^VPC = vpc-1$/m);
    assert.match(checked.stderr, /cloud\.conf:2: VPC is cut short/);
  });
});
