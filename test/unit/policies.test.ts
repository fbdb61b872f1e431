import assert from 'node:assert/strict';
import { PUBLISHED_POLICIES, publishedPolicy } from '../../sandbox/cloud/index.ts';
import { catalogueOf, MACHINE_DRIVERS } from '../../src/cloud/dispatch/catalogue.ts';
import { PROFILES } from '../../src/cloud/profile.ts';
import { grantedActions, policyOf } from '../support/policies.ts';

const ELB = 'elasticloadbalancing';
const MANAGED_POLICY_CHARACTERS = 6144;

/** What release 0.1.0's policy for Outscale allowed on OAPI. Its FCU and LBU actions are today's, but for one. */
const RELEASED_ON_OAPI = ['CreateLoadBalancer', 'ReadLoadBalancers', 'ReadPublicIps', 'UpdateLoadBalancer'];

/** The operations that no API may do under these rights, each by its first candidate. */
function deniedUnder(profile, rights: string[]) {
  const operations = [...catalogueOf(profile).values()];
  return operations.filter((all) => !all.some(({ right }) => rights.includes(right))).map(([first]) => first);
}

describe('the cloud policies', () => {
  for (const profile of Object.values(PROFILES)) {
    it(`allow node pools exactly the calls that they can make on ${profile.title}`, () => {
      const declared = [...catalogueOf(profile, 'auto', MACHINE_DRIVERS).values()]
        .flat()
        .map(({ right }) => right);
      assert.deepEqual(grantedActions(`${profile.name}-pools`), [...new Set(declared)].sort());
    });

    it(`allow exactly the calls that the code can make on ${profile.title}`, () => {
      const declared = [...catalogueOf(profile).values()].flat().map(({ right }) => right);
      assert.deepEqual(grantedActions(profile.name), [...new Set(declared)].sort());
      assert.ok(policyOf(profile.name).Statement.every(({ Effect }) => Effect === 'Allow'));
    });
  }

  for (const name of Object.values(PUBLISHED_POLICIES).flat()) {
    it(`count as a capability all that ${name} lacks`, () => {
      const profile = PROFILES[name.slice(0, 3)];
      const denied = deniedUnder(
        profile,
        publishedPolicy(name).Statement.flatMap(({ Action }) => Action),
      );
      const needed = denied.filter(
        ({ capability }) => !capability || profile.rights.alwaysAllowed.includes(capability),
      );
      assert.deepEqual([denied.length > 0, needed.map(({ right }) => right)], [true, []]);
    });
  }

  it('need no action on Outscale that the released policy lacks', () => {
    const others = grantedActions('osc').filter((right) => !/^api:|ApplySecurityGroups/.test(right));
    assert.deepEqual(
      deniedUnder(PROFILES.osc, [...others, ...RELEASED_ON_OAPI.map((action) => `api:${action}`)]),
      [],
    );
  });

  it("add only reads, and the balancers' own role, for the calls that AWS makes in our name", () => {
    const indirect = (cloud) => policyOf(cloud).Statement.filter(({ Sid }) => Sid.startsWith('Indirect'));
    const writes = indirect('aws').flatMap(({ Action, Condition }) =>
      Action.filter((action) => !/^ec2:Describe\w+$/.test(action)).map((action) => [action, Condition]),
    );
    assert.deepEqual(writes, [
      ['iam:CreateServiceLinkedRole', { StringEquals: { 'iam:AWSServiceName': `${ELB}.amazonaws.com` } }],
    ]);
    assert.deepEqual(indirect('osc'), []);
  });

  it('fit the size limit of a managed policy on AWS', () => {
    assert.ok(JSON.stringify(policyOf('aws')).length <= MANAGED_POLICY_CHARACTERS);
  });
});
