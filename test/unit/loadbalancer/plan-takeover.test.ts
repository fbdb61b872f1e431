import assert from 'node:assert/strict';
import { evaluate } from '../../../src/loadbalancer/evaluate.ts';
import {
  allFrom,
  built,
  FOR_WEB,
  group,
  inputsOf,
  member,
  OURS,
  plan,
  serviceOf,
  subnet,
  tcp,
  THEIRS,
  UID,
} from './fixture.ts';

const isOurTag = (key) => key.startsWith('outrigger.ccm/') || key === 'kubernetes.io/service-name';

/** The steps that go beyond our own tags. Claiming a rule writes a tag too. */
function beyondOurTags({ steps }) {
  const onlyTags = ({ kind, change, rules }) =>
    kind === 'open'
      ? rules.length === 0
      : kind.startsWith('tag-') && [...change.set.keys(), ...change.remove].every(isOurTag);
  return steps.filter(({ action }) => !onlyTags(action)).map(({ action }) => action.kind);
}

/** Outscale's current controller names the Service without its namespace, and opens the Nodes port by port. */
function current({ balancer, ...changes } = {}) {
  return built('osc', {
    ownRules: [tcp(80, '0.0.0.0/0')],
    nodeRules: [tcp(30080, 'sg-web')],
    balancer: { tags: { ...OURS, OscK8sService: 'web' }, ...balancer },
    ...changes,
  });
}

describe("a predecessor's balancer", () => {
  const uidName = UID.replaceAll('-', '');
  const namesake = serviceOf({ namespace: 'other', uid: 'f', ingress: [{ hostname: 'web.example' }] });
  const OWNERSHIP = [
    ['both tags', { name: 'shop', tags: FOR_WEB }, {}, true],
    ['the cluster tag and a name from the UID', { name: uidName, tags: OURS }, {}, true],
    [
      'the cluster tag and its address in the status',
      { name: 'shop', tags: OURS },
      { ingress: [{ hostname: 'web.example' }] },
      true,
    ],
    [
      'its address in the status of two Services',
      { name: 'shop', tags: OURS },
      { ingress: [{ hostname: 'web.example' }], otherServices: [namesake] },
      false,
    ],
    [
      'the annotated name and the short Service tag',
      { name: 'shop', tags: { ...OURS, OscK8sService: 'web' } },
      { settings: { name: 'shop' } },
      false,
    ],
    ['a name from the UID and no tags', { name: uidName, tags: {} }, {}, false],
    [
      "the Service's tag and another cluster's",
      { tags: { ...THEIRS, 'kubernetes.io/service-name': 'default/web' } },
      {},
      false,
    ],
    [
      "another namespace's Service tag",
      { tags: { ...OURS, 'kubernetes.io/service-name': 'other/web' } },
      { ingress: [{ hostname: 'web.example' }] },
      false,
    ],
  ];
  for (const [title, balancer, service, isOurs] of OWNERSHIP) {
    it(`${isOurs ? 'goes' : 'does not go'} with the Service when it has ${title}`, () => {
      const { steps } = evaluate({
        ...inputsOf({ ...built('osc', { balancer }), ingress: [], ...service }),
        intent: 'delete',
      });
      assert.equal(
        steps.some(({ action }) => action.kind === 'delete-balancer'),
        isOurs,
      );
    });
  }

  it('takes along only a group that is cluster-tagged and named as the predecessor names them', () => {
    const live = built('aws', { balancer: { groupIds: ['sg-web', 'sg-tagged', 'sg-named'] } });
    const others = [group('sg-tagged', { tags: OURS }), group('sg-named', { name: live.groups[0].name })];
    const { steps } = evaluate({
      ...inputsOf({ ...live, groups: [...live.groups, ...others] }),
      intent: 'delete',
    });
    assert.deepEqual(
      steps.filter(({ action }) => action.kind === 'delete-group').map(({ action }) => action.groupId),
      ['sg-web'],
    );
  });

  const withNodeGroup = (live) => ({
    ...live,
    groups: [...live.groups, group('sg-pool', { tags: OURS })],
    members: [member('i-1'), member('i-2', { groupIds: ['sg-pool'] })],
  });
  const outsideANet = {
    ...built('osc', { balancer: { subnetIds: [], groupIds: [] } }),
    groups: [group('sg-nodes', { tags: OURS, rules: [allFrom('outscale-elb-sg')] })],
    self: { vpcId: undefined, subnetId: undefined },
    subnets: [],
  };
  const SHAPES = [
    ['one outside a Net', outsideANet],
    ['a plain one on AWS', built('aws')],
    ["a plain one of Outscale's early controller", built('osc')],
    ["a plain one of Outscale's current controller", current()],
    [
      'one with access logs whose annotations are gone',
      built('aws', { attributes: { accessLog: true, accessLogBucket: 'logs' } }),
    ],
    [
      'one that drains for as long as it was once told',
      {
        ...built('aws', { attributes: { draining: true, drainingTimeoutSeconds: 20 } }),
        settings: { 'connection-draining-enabled': 'true' },
      },
    ],
    [
      'one that lacks a zone without Nodes',
      { ...built('aws'), subnets: ['a', 'b', 'c'].map((zone) => subnet(`subnet-${zone}`)) },
    ],
    [
      'one that only one node group admits',
      withNodeGroup(current({ balancer: { instanceIds: ['i-1', 'i-2'] } })),
    ],
    [
      'one that keeps a Node whose instance lost the tag',
      { ...built('aws'), members: [member('i-1', { tags: {} })] },
    ],
  ];
  for (const [title, given] of SHAPES) {
    it(`needs nothing but our tags when it is ${title}`, () => {
      const result = plan(given);
      assert.deepEqual([beyondOurTags(result), result.problems, result.ingress], [[], [], given.ingress]);
    });
  }

  const IGNORED = [
    ['aws', built('aws'), { name: 'shop' }],
    ['aws', built('aws'), { scheme: 'internal' }],
    ['aws', built('aws'), { type: 'NLB' }],
    ['aws', built('aws'), { 'backend-protocol': 'HTTP' }],
    ['aws', built('aws'), { 'healthcheck-path': '/up' }],
    ['aws', built('aws'), { 'Connection-Idle-Timeout': '90' }],
    ['early Outscale', built('osc'), { 'osc:name': 'not valid!' }],
    ['early Outscale', built('osc'), { 'osc:name-length': 'abc' }],
    ['early Outscale', built('osc'), { 'osc:proxy-protocol': '*' }],
    ['early Outscale', built('osc'), { 'osc:internal': 'true' }],
    ['early Outscale', built('osc'), { subnets: 'subnet-b' }],
    ['early Outscale', built('osc'), { 'osc:ingress-address': 'ip' }],
    ['early Outscale', built('osc'), { 'healthcheck-protocol': 'http' }],
    ['current Outscale', current(), { 'osc:instances': '2' }],
    ['current Outscale', current(), { 'osc:additional-resource-tags': 'team=shop' }],
    [
      'current Outscale',
      { ...current(), groups: [...current().groups, group('sg-1')] },
      { 'osc:extra-security-groups': 'sg-1' },
    ],
  ];
  for (const [predecessor, given, settings] of IGNORED) {
    it(`does not get ${JSON.stringify(settings)}, which ${predecessor} ignored, and that is reported`, () => {
      const result = plan({ ...given, settings });
      assert.deepEqual(
        [beyondOurTags(result), result.backendsOnly, result.ingress],
        [[], false, given.ingress],
      );
      assert.deepEqual(new Set(result.reasons), new Set(['InheritedSetting']));
    });
  }

  it('does not gain TLS on a port that the predecessor overlooked for a space in the list', () => {
    const plain = { port: 80, protocol: 'TCP', backendPort: 30080, backendProtocol: 'TCP' };
    const secure = {
      port: 443,
      protocol: 'SSL',
      backendPort: 30443,
      backendProtocol: 'TCP',
      certificate: 'arn',
    };
    const ownRules = [...built('aws').groups[0].rules, tcp(443, '0.0.0.0/0')];
    const live = built('aws', { ownRules, balancer: { listeners: [plain, secure] } });
    const result = plan({
      ...live,
      ports: [80, 443],
      settings: { 'ssl-cert': 'arn', 'ssl-ports': '443, 80' },
    });
    assert.deepEqual([beyondOurTags(result), result.reasons], [[], ['InheritedSetting']]);
  });

  const BROKEN = [
    ['a listener', built('aws', { balancer: { listeners: [] } }), ['add-listeners']],
    ["the Nodes' rule", built('osc', { nodeRules: [allFrom('sg-other')] }), ['open']],
    ['a backend', current({ balancer: { instanceIds: [] } }), ['register']],
    [
      'a setting that the predecessor honours',
      { ...built('aws'), settings: { 'connection-idle-timeout': '90' } },
      ['set-attributes'],
    ],
  ];
  for (const [title, given, kinds] of BROKEN) {
    it(`is repaired when it lacks ${title}`, () => assert.deepEqual(beyondOurTags(plan(given)), kinds));
  }

  it('is not adopted on a failed read, which would store the wrong state permanently', () => {
    assert.deepEqual(plan({ ...built('aws'), failures: [new Error('denied')] }).kinds, []);
  });
});
