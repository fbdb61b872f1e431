import assert from 'node:assert/strict';
import fc from 'fast-check';
import { forAll } from '../cli/property.ts';
import { built, OURS, plan, subnet, THEIRS } from './fixture.ts';

const role = (tag, fields) => ({ tags: { ...OURS, [tag]: '' }, ...fields });
const ELB = 'kubernetes.io/role/elb';
const INTERNAL_ELB = 'kubernetes.io/role/internal-elb';
const INTERNAL = { internal: 'true' };

const chosen = (given) =>
  plan(given)
    .all('create-balancer')
    .flatMap(({ spec }) => spec.subnetIds);

describe('the subnets of a classic balancer', () => {
  // Each row gives the fields of subnet-a1 and subnet-a2. On a tie the first would win.
  const PREFERENCES = [
    ['the role tag', {}, {}, role(ELB)],
    ['the role tag without the cluster tag, on AWS', {}, {}, { tags: { [ELB]: '1' } }],
    [
      'the internal role for an internal one',
      { settings: INTERNAL },
      role(ELB),
      role(INTERNAL_ELB, { isPrivate: true }),
    ],
    ['the cluster tag', {}, { tags: {} }, {}],
    ["no tag to another cluster's", {}, { tags: THEIRS }, { tags: {} }],
    ['a route to the internet', {}, role(ELB, { isPrivate: true }), {}],
    ['room', {}, { freeAddresses: 2 }, { freeAddresses: 200 }],
    ['room on Outscale', { cloud: 'osc' }, { freeAddresses: 0 }, { freeAddresses: 200 }],
    ['an ordinary zone', {}, { zone: 'eu-west-2-lon-1a' }, {}],
    ["Kubernetes' role to Outscale's", { cloud: 'osc' }, role('OscK8sRole/service'), role(ELB)],
    [
      'the service role to the balancer role',
      { cloud: 'osc' },
      role('OscK8sRole/loadbalancer'),
      role('OscK8sRole/service'),
    ],
    [
      'the internal service role',
      { cloud: 'osc', settings: INTERNAL },
      role('OscK8sRole/service'),
      role('OscK8sRole/service.internal'),
    ],
  ];
  for (const [title, given, first, second] of PREFERENCES) {
    it(`prefer ${title}`, () => {
      assert.deepEqual(
        chosen({ ...given, subnets: [subnet('subnet-a1', first), subnet('subnet-a2', second)] }),
        ['subnet-a2'],
      );
    });
  }

  it('are the same in whatever order the cloud lists them: one for each zone, or one for an LBU', () => {
    const all = ['a1', 'a2', 'b1', 'b2', 'c1'].map((end) => subnet(`subnet-${end}`));
    forAll(
      fc.shuffledSubarray(all, { minLength: all.length }),
      (subnets) => {
        assert.deepEqual(chosen({ subnets }), ['subnet-a1', 'subnet-b1', 'subnet-c1']);
        assert.deepEqual(chosen({ cloud: 'osc', subnets }), ['subnet-a1']);
      },
      50,
    );
  });

  it('are each rejected with a reason when none fits', () => {
    const subnets = [
      subnet('subnet-a', { isPrivate: true }),
      subnet('subnet-b', { freeAddresses: 2 }),
      subnet('subnet-c', { tags: THEIRS }),
    ];
    const { kinds, problemReasons, text } = plan({ subnets });
    assert.deepEqual([kinds, problemReasons], [[], ['NoSuitableSubnet']]);
    assert.match(text, /subnet-a has no route.*subnet-b has 2 free.*subnet-c is tagged for another cluster/);
  });

  it('can be named by ID or by name, and a name that fits none or several lists the candidates', () => {
    const subnets = [
      ['a', 'dmz'],
      ['b1', 'spare'],
      ['b2', 'spare'],
    ].map(([end, Name]) => subnet(`subnet-${end}`, { tags: { Name } }));
    const naming = (names) => ({ subnets, settings: { subnets: names } });
    assert.deepEqual(chosen(naming('dmz, subnet-b2')), ['subnet-a', 'subnet-b2']);
    assert.match(plan(naming('spare')).text, /several subnets: subnet-b1 \(spare\),? (and )?subnet-b2/);
    assert.match(plan(naming('dmz,nowhere')).text, /"nowhere".*subnet-a \(dmz\)/);
    assert.deepEqual(plan(naming('subnet-b1,subnet-b2')).problemReasons, ['InvalidAnnotation']);
  });

  it('follow the subregions of several LBUs, and fall back with a warning', () => {
    const asking = (subregions) => ({ cloud: 'osc', settings: { instances: '2', subregions } });
    assert.deepEqual(chosen(asking('eu-west-2b, A')), ['subnet-b', 'subnet-a']);
    assert.deepEqual(
      [chosen(asking('a,c')), plan(asking('a,c')).reasons],
      [['subnet-a', 'subnet-b'], ['SubregionUnavailable']],
    );
  });

  for (const cloud of ['aws', 'osc']) {
    it(`stay on ${cloud} when a better one appears or its own fills up`, () => {
      const subnets = [
        subnet('subnet-a', { freeAddresses: 0 }),
        subnet('subnet-a0', role(ELB)),
        subnet('subnet-b'),
      ];
      const { kinds, reasons } = plan({ ...built(cloud, { adopted: false }), subnets });
      assert.deepEqual([kinds, reasons], [[], []]);
    });
  }

  it('follow the annotation on AWS, attaching before detaching', () => {
    const subnets = ['a', 'b', 'c'].map((zone) => subnet(`subnet-${zone}`));
    const { steps } = plan({
      ...built('aws', { adopted: false }),
      subnets,
      settings: { subnets: 'subnet-a,subnet-c' },
    });
    assert.deepEqual(
      steps.map(({ action }) => `${action.kind} ${action.subnetId}`),
      ['attach-subnet subnet-c', 'detach-subnet subnet-b'],
    );
  });

  it('cannot change for an LBU, which is reported', () => {
    const { kinds, problemReasons } = plan({
      ...built('osc', { adopted: false }),
      settings: { 'osc:subnet-id': 'subnet-b' },
    });
    assert.deepEqual([kinds, problemReasons], [[], ['ImmutableSetting']]);
  });
});
