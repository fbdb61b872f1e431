// What scripts may read from doctor, orphans and check-config since release 0.1.0. Prose may change.
import assert from 'node:assert/strict';
import { runOutrigger, scratchFile } from '../../support/rig.ts';
import { toolJson } from '../tools-fixture.ts';
import { createCompatibilityWorld, seedClassic, seedNetwork } from './seeding.ts';
import { assertIncludes, fieldsOf, wordsOf } from './shapes.ts';

const CHECKS = [
  ...wordsOf(
    'flags config kubernetes rbac credentials metadata endpoints clock subnets nodes routes services',
  ),
  'cloud rights',
  'cluster tags',
  'node groups',
];

const GLOBAL_SETTINGS = [
  'Zone = us-west-2a',
  'Region = us-west-2',
  'KubernetesClusterID = demo',
  'KubernetesClusterTag = demo',
  'VPC = vpc-0123abcd',
  'SubnetID = subnet-0123abcd',
  'RoleARN = arn:aws:iam::123456789012:role/ccm',
  'SourceARN = arn:aws:eks:us-west-2:123456789012:cluster/demo',
  'RouteTableID = rtb-0123abcd',
  'DisableSecurityGroupIngress = true',
  'ElbSecurityGroup = sg-0123abcd',
  'DisableStrictZoneCheck = true',
  'NodeIPFamilies = ipv6',
  'ClusterServiceLoadBalancerHealthProbeMode = Shared',
  'ClusterServiceSharedLoadBalancerHealthProbePort = 10257',
  'ClusterServiceSharedLoadBalancerHealthProbePath = /livez',
  'NLBSecurityGroupMode = Managed',
  'SupportedTopologyInstanceTypePattern = ^p5',
];

describe('the other commands, as in release 0.1.0', () => {
  it('doctor has the same checks, levels and exit codes', async () => {
    const world = await createCompatibilityWorld('aws');
    await world.createService({ annotations: { 'outrigger.ccm/pause': 'true' } });
    const verdicts = ({ findings }) => findings.map(({ check, level }) => `${check}: ${level}`);

    const [report, broken] = await Promise.all([
      toolJson(world, 'doctor'),
      toolJson(world, 'doctor', [], { config: '[Global]\nDisableSecurityGroupIngress = perhaps' }),
    ]);

    assert.deepEqual([report.code, broken.code], [0, 1], report.stdout);
    assertIncludes(
      report.findings.map(({ check }) => check),
      CHECKS,
    );
    assertIncludes(verdicts(report), ['credentials: ok', 'services: warning']);
    assertIncludes(verdicts(broken), ['config: error', 'subnets: skipped']);
    assertIncludes(fieldsOf(report.findings), ['[].message:string']);
    assertIncludes(
      report.settings.map(({ name, value, origin }) => `${name}=${value} (${origin})`),
      ['--cloud-provider=aws (command line)', '--cluster-name=kubernetes (default)'],
    );
  });

  it('orphans has the same kinds, IDs, outcomes and exit codes', async () => {
    const world = await createCompatibilityWorld('aws');
    const classic = await seedClassic(world, 'classic', 30001);
    const network = await seedNetwork(world, 'network', 30002);
    for (const name of ['classic', 'network']) {
      await world.kube.patch('services', name, { metadata: { finalizers: null } });
      await world.kube.delete('services', name);
    }

    const [listed, misused] = await Promise.all([
      toolJson(world, 'orphans'),
      toolJson(world, 'orphans', ['--yes']),
    ]);
    const deleted = await toolJson(world, 'orphans', ['--delete', '--yes']);

    assert.deepEqual([listed.code, misused.code, deleted.code], [2, 1, 0]);
    assertIncludes(
      listed.orphans.map(({ kind, id }) => (kind === 'rule' ? kind : `${kind} ${id}`)),
      [
        `load_balancer ${classic.balancer.dnsName}`,
        `load_balancer ${network.balancer.dnsName}`,
        `security_group ${classic.group.id}`,
        `target_group ${network.targetGroup.arn}`,
        'rule',
      ],
    );
    for (const orphan of [...listed.orphans, ...deleted.orphans])
      assertIncludes(fieldsOf(orphan), wordsOf('kind:string id:string title:string evidence[]:string'));
    assert.deepEqual(new Set(deleted.orphans.map(({ outcome }) => outcome)), new Set(['deleted']));
    assert.equal(typeof misused.error, 'string');
  });

  it('check-config prints every key of the cloud config, and exits with 1 for a bad value', async () => {
    const check = (lines: string[]) =>
      runOutrigger(['check-config', scratchFile('cloud.conf', ['[Global]', ...lines].join('\n'))]);

    const [good, bad] = await Promise.all([
      check(GLOBAL_SETTINGS),
      check(['DisableSecurityGroupIngress = perhaps']),
    ]);

    assert.deepEqual([good.code, good.stderr, bad.code], [0, '', 1]);
    assertIncludes(good.stdout.split('\n'), GLOBAL_SETTINGS);
  });
});
