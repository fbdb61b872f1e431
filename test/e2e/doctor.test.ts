import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { stringify } from 'yaml';
import { afterTest, eachCloud, NOWHERE, runOutrigger, scratchFile } from '../support/rig.ts';
import { annotated, createBalancingWorld, tcp } from './balancers/fixture.ts';
import { rule, tokenWith } from './kube-accounts.ts';
import { NASTY, tool, toolJson } from './tools-fixture.ts';

const CONTROLLER_ROLE = [
  rule('list watch patch delete', 'nodes'),
  rule('list watch', 'services'),
  rule('patch', 'nodes/status services/status'),
  rule('create patch', 'events'),
];

/** Asserts that exactly these warnings and errors were found, as `level check` and a pattern each. */
function assertFound(findings, expected: [string, RegExp][]) {
  const found = findings.filter(({ level }) => ['warning', 'error'].includes(level));
  const lines = found.map(({ level, check, message }) => `${level} ${check}: ${message}`);
  assert.deepEqual(
    found.map(({ level, check }) => `${level} ${check}`),
    expected.map(([what]) => what),
    lines.join('\n'),
  );
  expected.forEach(([, pattern], index) => assert.match(found[index].message, pattern));
}

async function serverWithClock(aheadMs: number) {
  const server = createServer((_, response) =>
    response.writeHead(401, { date: new Date(Date.now() + aheadMs).toUTCString() }).end(),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterTest(() => (server.close(), server.closeAllConnections()));
  return `http://127.0.0.1:${server.address().port}`;
}

describe('outrigger doctor', () => {
  eachCloud((dialect) => {
    it("finds nothing wrong with a healthy cluster under the controller's role, and writes nothing", async () => {
      const world = await createBalancingWorld({ dialect });
      await world.createService();
      const kubeconfig = world.kubeconfig({ token: await tokenWith(world, ...CONTROLLER_ROLE) });
      const env = { HTTPS_PROXY: 'user:hunter2@127.0.0.1:1' };
      const config = '[Global]\nNodeIPFamilies = ipv4';
      const { code, stdout, output } = await tool(world, 'doctor', ['--strict'], { kubeconfig, env, config });

      assert.equal(code, 0, output);
      const checks = [...stdout.matchAll(/^ {2}ok +(\w+( \w+)?) {2}/gm)].map(([, check]) => check);
      assert.equal(new Set(checks).size, 15, stdout);
      assert.match(stdout, /^ {2}--oapi-rate-limit +1000 {2}\(command line\)$/m);
      assert.match(stdout, /^ {2}--cloud-resync-period +1m {2}\(default\)$/m);
      assert.match(stdout, /^ {2}NodeIPFamilies +ipv4 {2}\(.*cloud\.conf:2\)$/m);
      assert.match(stdout, /^ {2}\w+_SECRET\w+ +\[hidden\] {2}\(environment\)$/m);
      assert.match(stdout, /^ {2}cluster ID +demo {2}\(the tags of instance i-\w+\)$/m);
      assert.ok(!output.includes('hunter2') && !output.includes(world.cloud.credentials.accessKeyId));
      assert.deepEqual(world.takeWrites(), []);
      assert.deepEqual((await world.kube.service('web')).metadata.finalizers, undefined);
    });
  });

  it('names each fault of a cluster, with its remedy', async () => {
    const world = await createBalancingWorld({ dialect: 'osc' });
    const { cluster, nodes } = world;
    nodes[0].instance.tags = {};
    cluster.routeTable.routes.pop();
    cluster.subnets[0].tags.Name = NASTY;
    cluster.nodeGroup.rules.push(...Array.from({ length: 55 }, (_, index) => tcp(index + 1, '10.0.0.0/8')));
    await world.joinNode({ name: 'stranger' });
    await world.createService({ annotations: annotated({ 'connection-idle-timeout': NASTY }) });
    const token = await tokenWith(
      world,
      rule('list watch patch', 'nodes nodes/status'),
      rule('list', 'services'),
    );

    const { code, findings } = await toolJson(world, 'doctor', ['--leader-elect=true'], {
      kubeconfig: world.kubeconfig({ token }),
      config: '[Global]\nZoen = eu-west-2a',
      env: { OSC_ENDPOINT_FCU: await serverWithClock(3_600_000) },
    });
    assert.equal(code, 1);
    assertFound(findings, [
      ['warning config', /cloud\.conf:2: .*Did you mean Zone/],
      ['error rbac', /"watch" on "services" in a ClusterRole/],
      ['warning rbac', /"create" and "patch" on "events"/],
      ['error rbac', /"delete" on "nodes"/],
      ['error rbac', /"patch" on "services\/status"/],
      ['error rbac', /"create" on "leases"/],
      [
        'error rbac',
        /"get" and "update" on "leases".* named cloud-controller-manager in a Role in kube-system/,
      ],
      ['error clock', /3\d{3} s behind that of FCU.*Synchronise/],
      ['warning cluster tags', new RegExp(`${nodes[0].name} .* the tag OscK8sClusterID/demo`)],
      [
        'warning subnets',
        /No subnet suits an internet-facing balancer.*no route to an internet gateway.*Tag/s,
      ],
      ['warning node groups', /holds 55 rules.*--shared-backend-security-group/],
      ['error nodes', /^stranger: No instance matches.*--provider-id/],
      [
        'error services',
        /^default\/web: aws-load-balancer-connection-idle-timeout is .*write a whole number/,
      ],
      ['warning services', /^default\/web: The Nodes .* get no traffic/],
    ]);
  });

  it('names a required right that is denied', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    world.cloud.faults.deny('DescribeLoadBalancerAttributes');
    assertFound((await toolJson(world, 'doctor')).findings, [
      ['error cloud rights', /^Allow elasticloadbalancing:DescribeLoadBalancerAttributes in .* IAM policy/],
    ]);
  });

  it('continues after an unreachable endpoint, and sends rejected keys to the cloud only once', async () => {
    const world = await createBalancingWorld({ dialect: 'osc' });
    const [unreachable, refused, byAccounts] = await Promise.all([
      toolJson(world, 'doctor', ['--master=http://127.0.0.1:1'], {
        config: `[Global]\nZone = ${world.cloud.region}a`,
        env: {
          OSC_ENDPOINT_LBU: NOWHERE,
          OSC_ENDPOINT_API: undefined,
          AWS_EC2_METADATA_SERVICE_ENDPOINT: NOWHERE,
        },
      }),
      toolJson(world, 'doctor', [], { env: { OSC_ACCESS_KEY: 'UNKNOWNKEY' } }),
      toolJson(world, 'doctor', ['--use-service-account-credentials', '--controllers=tagging', '--tags=a=b']),
    ]);
    assertFound(unreachable.findings, [
      ['error kubernetes', /Check the address of the API server/],
      ['error rbac', /./],
      ['error metadata', /Cannot tell which instance this is.*set VPC and SubnetID/],
      ['error endpoints', /^LBU cannot be reached at http:\/\/127\.0\.0\.1:1 \(set by OSC_ENDPOINT_LBU\)/],
    ]);
    assert.equal(unreachable.findings.find(({ check }) => check === 'services').level, 'skipped');
    assertFound(refused.findings, [['error credentials', /refused.*from OSC_ACCESS_KEY and OSC_SECRET_KEY/]]);
    assert.equal(world.cloud.calls.filter(({ accessKeyId }) => accessKeyId === 'UNKNOWNKEY').length, 1);
    assertFound(byAccounts.findings, [
      ['error rbac', /kube-system\/tagging-controller "patch" on "nodes"/],
      ['warning rbac', /kube-system\/tagging-controller .* "events"/],
    ]);
  });

  it('checks a config and manifests offline, with no cluster, cloud or keys', async () => {
    const service = (name, settings, spec = {}) => ({
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { name, annotations: annotated(settings) },
      spec: { type: 'LoadBalancer', ports: [{ port: 80 }], ...spec },
    });
    const offline = async (config, items, ...args) => {
      const { code, stdout } = await runOutrigger([
        ...['doctor', '--offline', '--cloud-provider=aws', '-o', 'json', ...args],
        `--cloud-config=${scratchFile('cloud.conf', config)}`,
        `--filename=${scratchFile('list.yaml', stringify({ kind: 'List', items }))}`,
      ]);
      return { code, ...JSON.parse(stdout) };
    };
    const misspelt = service('typo', { 'idle-timeout': '5' });
    const [lenient, strict, badConfig] = await Promise.all([
      offline('', [misspelt]),
      offline('', [
        misspelt,
        service('dns', { internal: 'maybe' }, { ports: [{ port: 53, protocol: 'UDP' }] }),
      ]),
      offline(
        '[Global]\nDisableStrictZoneCheck = perhaps\nNodeIPFamilies = ipv5',
        [misspelt],
        '--controllers=nod',
      ),
    ]);
    assert.deepEqual([lenient.code, strict.code, badConfig.code], [0, 1, 1]);
    assertFound(lenient.findings, [['warning services', /^default\/typo: .*idle-timeout is unknown/]]);
    assertFound(strict.findings, [
      ['warning services', /^default\/typo/],
      ['error services', /^default\/dns: It is unclear whether the balancer may be public/],
      ['error services', /^default\/dns: UDP on port 53.*set aws-load-balancer-type to nlb/],
    ]);
    assertFound(badConfig.findings, [
      ['error flags', /unknown controller/],
      ['error config', /cloud\.conf:2: DisableStrictZoneCheck/],
      ['warning config', /cloud\.conf:3: NodeIPFamilies/],
    ]);
  });
});
