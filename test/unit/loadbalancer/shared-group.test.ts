import assert from 'node:assert/strict';
import { ruleEntry, rulesTag } from '../../../src/loadbalancer/observe/rule-ownership.ts';
import { ClaimIndex } from '../../../src/loadbalancer/security-groups/claim-index.ts';
import { planRevocations } from '../../../src/loadbalancer/security-groups/shared-group.ts';
import { balancerKey } from '../../../src/loadbalancer/steps/steps.ts';
import { group, inputsOf, tcp } from './fixture.ts';

const probe = (port) => ({
  ...tcp(port, '10.0.0.0/24'),
  description: 'kubernetes.io/rule/nlb/health=listed',
});

/** The ports that are revoked when reads show one balancer, whose Service needs only the first of `rules`. */
function revokedPorts(provider, kind, rules, isSure) {
  const { cloud } = inputsOf({ cloud: provider });
  const tags = new Map([[rulesTag(cloud), rules.map(ruleEntry).join(' ')]]);
  const shared = { ...group('sg-shared', { rules }), tags };
  const balancer = { kind, name: 'listed', groupIds: kind === 'classic' ? [shared.id] : [], tags: new Map() };
  const listing = (wanted) => new Map(kind === wanted ? [[balancer.name, balancer]] : []);
  const claimIndex = new ClaimIndex();
  claimIndex.commit('default/web', {
    needs: new Map([[shared.id, [rules[0]]]]),
    groupIds: [],
    balancerKeys: [balancerKey(balancer)],
  });
  const inputs = {
    cloud,
    claimIndex,
    isSure,
    isReconciled: () => true,
    groups: new Map([[shared.id, shared]]),
    balancers: listing('classic'),
    networkBalancers: listing('network'),
    targetGroups: new Map(),
  };
  return planRevocations(inputs, shared).flatMap(
    ({ action }) => action.rules?.map(({ fromPort }) => fromPort) ?? [],
  );
}

describe('a rule in a shared group that no listed balancer needs', () => {
  for (const [what, provider, kind, rules] of [
    ["a port in a user's group", 'osc', 'classic', [tcp(80, '0.0.0.0/0'), tcp(443, '0.0.0.0/0')]],
    ['a probe port that NLBs can share', 'aws', 'network', [probe(30080), probe(10256)]],
  ])
    it(`stays until reads agree that no balancer is left out: ${what}`, () => {
      assert.deepEqual(revokedPorts(provider, kind, rules, false), []);
      assert.deepEqual(revokedPorts(provider, kind, rules, true), [rules[1].fromPort]);
    });
});
