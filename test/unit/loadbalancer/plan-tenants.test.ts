import assert from 'node:assert/strict';
import { findOwned } from '../../../src/loadbalancer/observe/find-owned.ts';
import { BACKEND_GROUP_DESCRIPTION, backendGroupName } from '../../../src/loadbalancer/observe/names.ts';
import { ruleEntry, rulesTag } from '../../../src/loadbalancer/observe/rule-ownership.ts';
import { allFrom, built, FOR_WEB, group, inputsOf, member, OURS, plan, tcp } from './fixture.ts';

const { cloud } = inputsOf();
const UNSEEN = member('i-1', { location: { kind: 'absent', instanceId: 'i-1' } });

describe("a tenant's choice of a balancer's name", () => {
  const sharedName = backendGroupName(cloud);
  const name = sharedName.replace('k8s-elb-', '');

  it('does not make the shared backend group its own', () => {
    const shared = group('sg-shared', {
      name: sharedName,
      description: BACKEND_GROUP_DESCRIPTION,
      tags: OURS,
    });
    const given = built('aws', { adopted: false, balancer: { name, groupIds: ['sg-web', 'sg-shared'] } });
    const { owned } = inputsOf({ ...given, groups: [...given.groups, shared] }).observed;
    assert.deepEqual(
      owned.groups.map(({ id }) => id),
      ['sg-web'],
    );
  });

  it('leaves the name of the shared backend group free', () => {
    const { spec, all } = plan({ cloud: 'osc', settings: { 'osc:name': name } });
    assert.equal(spec.name, name);
    assert.notEqual(all('create-group')[0].name, sharedName);
  });

  it("does not give an NLB the group of a predecessor's classic balancer", () => {
    const { service, observed } = inputsOf({
      groups: [group('sg-shop', { name: 'k8s-elb-shop', tags: OURS })],
    });
    const nlb = { kind: 'network', name: 'shop', groupIds: [], tags: new Map(Object.entries(FOR_WEB)) };
    const owned = findOwned(
      cloud,
      service,
      { ...observed, networkBalancers: new Map([['shop', nlb]]) },
      () => [service],
    );
    assert.deepEqual([owned.balancers, owned.groups], [[nlb], []]);
  });
});

describe("while the cloud does not list a Node's instance", () => {
  const naming = (id, members) =>
    plan({ members, groups: [group('sg-user')], settings: { 'extra-security-groups': id } });

  it('no group is attached that the Node may be in', () => {
    const other = member('i-2', { groupIds: ['sg-other'] });
    for (const refused of [naming('sg-user', [UNSEEN]), naming('sg-nodes', [UNSEEN, other])])
      assert.deepEqual([refused.problemReasons, refused.kinds], [['ForbiddenGroup'], []]);
    assert.ok(naming('sg-user', [UNSEEN, other]).spec.groupIds.includes('sg-user'));
  });

  it('such a group gets no new rule, and keeps those that it has', () => {
    const withRules = (rules) =>
      plan({
        ...built('osc', { adopted: false, balancer: { groupIds: ['sg-user'] } }),
        groups: [group('sg-user', { tags: OURS, rules })],
        settings: { 'security-groups': 'sg-user' },
        members: [UNSEEN],
      });
    const closed = withRules([]);
    assert.deepEqual([closed.problemReasons, closed.all('open')], [['ForbiddenGroup'], []]);
    const open = withRules([tcp(80, '0.0.0.0/0')]);
    assert.deepEqual([open.problemReasons, open.ruleClaims.needs.get('sg-user').length], [[], 1]);
  });

  it('the Service still counts on the rule that admits the second of its groups', () => {
    const rule = allFrom('sg-second');
    const nodes = group('sg-nodes', { rules: [rule], tags: { [rulesTag(cloud)]: ruleEntry(rule) } });
    const { ruleClaims } = plan({
      ...built('aws', { adopted: false, balancer: { groupIds: ['sg-first', 'sg-second'] } }),
      groups: [nodes, group('sg-first'), group('sg-second')],
      settings: { 'security-groups': 'sg-first,sg-second' },
      members: [UNSEEN],
    });
    assert.deepEqual(ruleClaims.needs.get('sg-nodes'), [rule]);
  });
});
