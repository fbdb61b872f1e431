import assert from 'node:assert/strict';
import { PROFILES } from '../../../src/cloud/profile.ts';
import { planNetworkCondition } from '../../../src/routes/network-condition.ts';
import { PodRanges } from '../../../src/routes/pod-ranges.ts';
import { planNodeRoutes, planStaleRoutes } from '../../../src/routes/route-plan.ts';
import { instance, node } from '../instances/fixture.ts';

const CIDR = '100.96.1.0/24';
const ranges = new PodRanges('100.96.0.0/16,fd00::/56', PROFILES.aws);
const tableWith = (...routes: object[]) => [
  { id: 'rtb', routes: routes.map((route) => ({ destination: CIDR, blackhole: false, ...route })) },
];

describe('PodRanges', () => {
  for (const text of ['10.0.0.0', '10/8', '10.0.0.0/33', '10.0.0.0/8,11.0.0.0/8', '10.0.0.0/8,']) {
    it(`refuses ${text}`, () =>
      assert.throws(() => new PodRanges(text, PROFILES.aws), /--cluster-cidr cannot be/));
  }
  it('refuses ranges that the cloud cannot route', () =>
    assert.throws(() => new PodRanges('fd00::/56', PROFILES.osc), /Outscale has no routes/));
  it('spells destinations as the cloud does, in the families that have a range', () => {
    const dual = node({ podCIDRs: ['100.96.1.7/24', 'FD00:0:0:01::/64'] });
    assert.deepEqual(ranges.destinationsOf(dual), [CIDR, 'fd00:0:0:1::/64']);
    assert.deepEqual(new PodRanges('100.96.0.0/16', PROFILES.aws).destinationsOf(dual), [CIDR]);
  });
});

describe('planNodeRoutes', () => {
  const found = (fields = {}) => ({
    kind: 'found',
    instance: instance({ id: 'i-1', sourceDestCheck: false, interfaces: [{ id: 'eni-1' }], ...fields }),
  });
  const absent = { kind: 'absent', instanceId: 'i-1' };
  const hole = { blackhole: true };
  const REPLACE = ['delete-route', 'create-route'];

  for (const [title, location, routes, steps, obstacle] of [
    [
      'opens the instance before routing to it',
      found({ sourceDestCheck: true }),
      [],
      ['disable-source-dest-check', 'create-route'],
    ],
    ['accepts a route to the instance', found(), [{ instanceId: 'i-1' }], []],
    ['accepts a route to its interface', found(), [{ interfaceId: 'eni-1' }], []],
    ['replaces a blackhole', found(), [hole], REPLACE],
    ['takes over from the last holder of the CIDR', found(), [{ instanceId: 'i-2' }], REPLACE],
    ["leaves a gateway's route", found(), [{ gatewayId: 'vgw-1' }], [], /already routes/],
    ['waits for a pending instance', found({ state: 'pending' }), [], [], /is pending/],
    ["keeps a stopped instance's blackhole", found({ state: 'stopped' }), [hole], []],
    [
      "drops a terminated instance's blackhole",
      found({ state: 'terminated' }),
      [hole],
      ['delete-route'],
      /terminated/,
    ],
    ['keeps a working route to an instance that is not listed', absent, [{ instanceId: 'i-1' }], []],
    ['keeps the blackhole of an instance that one read leaves out', absent, [hole], []],
    ['touches nothing for an unmatched Node', { kind: 'unmatched', why: '' }, [hole], []],
  ] as const) {
    it(title, () => {
      const plan = planNodeRoutes(node({ podCIDRs: [CIDR] }), location, tableWith(...routes), ranges);
      assert.deepEqual(
        plan.steps.map(({ kind }) => kind),
        steps,
      );
      assert.match(plan.obstacles.join(), obstacle ?? /^$/);
    });
  }

  it("never takes another instance's route outside the pod range", () => {
    const destination = '192.168.0.0/24';
    const tables = tableWith({ destination, instanceId: 'i-vpn' });
    assert.deepEqual(planNodeRoutes(node({ podCIDRs: [destination] }), found(), tables, ranges).steps, []);
  });
});

describe('planStaleRoutes', () => {
  for (const [route, isDeleted] of [
    [{ destination: '100.96.2.0/24', instanceId: 'i-2' }, true],
    [{ destination: 'fd00:0:0:2::/64', blackhole: true }, true],
    [{ destination: CIDR, blackhole: true }, false],
    [{ destination: '100.96.2.0/24', gatewayId: 'vgw-1' }, false],
    [{ destination: '100.96.2.0/24', interfaceId: 'eni-appliance' }, false],
    [{ destination: '100.96.0.0/15', blackhole: true }, false],
    [{ destination: '0.0.0.0/0', instanceId: 'i-nat' }, false],
  ] as const) {
    it(`${isDeleted ? 'deletes' : 'keeps'} ${JSON.stringify(route)}`, () =>
      assert.equal(
        planStaleRoutes([node({ podCIDRs: [CIDR] })], tableWith(route), ranges).length,
        Number(isDeleted),
      ));
  }
});

describe('planNetworkCondition', () => {
  const FULL = ['Table full.'];
  function aged(minutes: number, ...conditions: object[]) {
    const { metadata, ...rest } = node({ conditions });
    return {
      ...rest,
      metadata: {
        ...metadata,
        // The table is built when the file loads, which can be minutes before its tests run.
        get creationTimestamp() {
          return new Date(Date.now() - minutes * 60_000).toISOString();
        },
      },
    };
  }
  const routed = planNetworkCondition(aged(0), [], false);
  const refused = planNetworkCondition(aged(0), FULL, true);
  const ofPlugin = (status: string) => ({ type: 'NetworkUnavailable', status, reason: 'CalicoIsUp' });

  for (const [title, before, obstacles, isRefused, status] of [
    ['marks a new Node whose route is refused', aged(0), FULL, true, 'True'],
    ['spares a new Node over our own trouble', aged(0), ['No table.'], false],
    ['spares a Node that has worked without routes', aged(6), FULL, true],
    ['spares a routed Node', aged(0, routed), FULL, true],
    ['spares a Node that its network plugin calls available', aged(0, ofPlugin('False')), FULL, true],
    ["keeps a network plugin's own complaint", aged(0, ofPlugin('True')), FULL, true],
    ['writes a refusal once', aged(0, refused), FULL, true],
    ['keeps the message of a marked Node current', aged(6, refused), ['Denied.'], false, 'True'],
    ['clears the mark', aged(6, refused), [], false, 'False'],
    ['writes success once', aged(0, routed), [], false],
  ] as const) {
    it(title, () => assert.equal(planNetworkCondition(before, obstacles, isRefused)?.status, status));
  }
});
