import assert from 'node:assert/strict';
import { evaluate } from '../../../src/loadbalancer/evaluate.ts';
import { withinTargetQuota } from '../../../src/loadbalancer/network/target-quota.ts';
import { collect } from '../../../src/loadbalancer/spec/diagnostics.ts';
import { group, inputsOf, member, plan, subnet } from './fixture.ts';

const DUAL_STACK = {
  spec: { ipFamilies: ['IPv4', 'IPv6'] },
  subnets: [subnet('subnet-a', { hasIpv6: true })],
};

function planNlb({ settings, ...given }) {
  const result = plan({ ...given, settings: { type: 'nlb', ...settings } });
  return { ...result, spec: result.all('create-network-balancer')[0]?.spec };
}

describe('the plan for a new network balancer', () => {
  it("is dual-stack by the Service's IP families, unless the annotation or UDP says otherwise", () => {
    assert.equal(planNlb(DUAL_STACK).spec.dualStack, true);
    assert.equal(planNlb({ ...DUAL_STACK, settings: { 'ip-address-type': 'ipv4' } }).spec.dualStack, false);
    const udp = planNlb({ ...DUAL_STACK, ports: [{ port: 53, protocol: 'UDP' }] });
    assert.equal(udp.spec.dualStack, false);
    assert.match(udp.text, /cannot pass UDP from IPv6 clients/);
  });

  it("attaches a user's group at creation, and makes none of its own", () => {
    const { spec, kinds } = planNlb({ groups: [group('sg-1')], settings: { 'security-groups': 'sg-1' } });
    assert.deepEqual(spec.groupIds, ['sg-1']);
    assert.ok(!kinds.includes('create-group'));
  });

  it('warns that a Node may not reach itself, until the Service chooses', () => {
    const warns = (settings) => planNlb({ settings }).reasons.includes('HairpinRisk');
    const chosen = { 'target-group-attributes': 'preserve_client_ip.enabled=false' };
    assert.deepEqual([{}, { scheme: 'internal' }, { scheme: 'internal', ...chosen }].map(warns), [
      false,
      true,
      false,
    ]);
  });

  it('refuses a Service that is IPv6 only, as for a classic balancer', () => {
    for (const planner of [planNlb, plan]) {
      const { kinds, text } = planner({ ...DUAL_STACK, spec: { ipFamilies: ['IPv6'] } });
      assert.deepEqual(kinds, []);
      assert.match(text, /over IPv4.*RequireDualStack/);
    }
  });

  it('refuses TCP and UDP on one port with two node ports', () => {
    const { kinds, text } = planNlb({ ports: [53, { port: 53, protocol: 'UDP', nodePort: 31000 }] });
    assert.deepEqual(kinds, []);
    assert.match(text, /give both the same nodePort/);
  });

  for (const [externalTrafficPolicy, problems] of [
    ['Cluster', []],
    ['Local', ['QuotaExceeded']],
  ]) {
    it(`fits 350 Nodes on two ports into a zone's 500 targets, under the ${externalTrafficPolicy} policy`, () => {
      const inputs = inputsOf({
        settings: { type: 'nlb' },
        ports: [80, 443],
        spec: { externalTrafficPolicy, healthCheckNodePort: 32000 },
        members: Array.from({ length: 350 }, (_, index) => member(`i-${index}`)),
      });
      inputs.observed.limits = new Map([['targets-per-availability-zone-per-network-load-balancer', 500]]);
      const result = evaluate(inputs);
      const registered = result.steps.flatMap(({ action }) => action.instanceIds?.length ?? []);
      assert.deepEqual([registered, result.problems.map(({ reason }) => reason)], [[250, 250], problems]);
    });
  }

  it("keeps a capped Local Service's targets while it cannot tell where the pods are", () => {
    const instances = ['a1', 'a2', 'b1', 'b2'].map((id) => ({ id, zone: id[0], state: 'running' }));
    const context = {
      service: { metadata: { uid: 'uid' }, spec: { externalTrafficPolicy: 'Local' } },
      settings: { keyOf: String },
      observed: { nodeSet: { members: [] }, limits: new Map([['targets-per-network-load-balancer', 2]]) },
      kind: { backendIdsOf: () => ['a1', 'a2'] },
      serving: [{}],
    };
    const chosen = collect(withinTargetQuota(context, { instances }, 1)).value.instances;
    assert.deepEqual(chosen.map(({ id }) => id).sort(), ['a1', 'a2']);
  });
});
