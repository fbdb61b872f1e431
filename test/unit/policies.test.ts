import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { EC2_COMMANDS } from '../../src/cloud/drivers/aws/ec2.ts';
import { ELB_COMMANDS } from '../../src/cloud/drivers/aws/elb-wire.ts';
import { ELBV2_COMMANDS } from '../../src/cloud/drivers/aws/elbv2-wire.ts';
import { OAPI_ACTIONS } from '../../src/cloud/drivers/oapi/client.ts';
import { PROFILES } from '../../src/cloud/profile.ts';
import type { Profile } from '../../src/cloud/profiles/profile.ts';
import { grantedActions, policyOf } from '../support/policies.ts';

const ELB = 'elasticloadbalancing';
const MANAGED_POLICY_CHARACTERS = 6144;

/** The actions that are reached only with some capability. Any other entry of a table always counts. */
function reachability({ nodes, balancing }: Profile): Record<string, boolean> {
  const movesSubnets = balancing.subnetsPerBalancer !== 'one';
  return {
    DescribeAvailabilityZones: nodes.zoneIdLabel !== undefined,
    DescribeInstanceTopology: nodes.networkLayerLabelPrefix !== undefined,
    DescribeNetworkInterfaces: nodes.hasFargate,
    ApplySecurityGroupsToLoadBalancer: !balancing.hasOapi,
    AttachLoadBalancerToSubnets: movesSubnets,
    DetachLoadBalancerFromSubnets: movesSubnets,
  };
}

function possibleCalls(profile: Profile) {
  const { balancerTypes, hasOapi } = profile.balancing;
  const reachable = reachability(profile);
  const named = (prefix: string, actions: readonly string[]) =>
    actions.filter((action) => reachable[action] ?? true).map((action) => `${prefix}:${action}`);
  const calls = [
    ...named('ec2', Object.keys(EC2_COMMANDS)),
    ...named(ELB, Object.keys(ELB_COMMANDS)),
    ...named(ELB, balancerTypes.includes('NLB') ? Object.keys(ELBV2_COMMANDS) : []),
    ...named('api', hasOapi ? OAPI_ACTIONS : []),
  ];
  return [...new Set(calls)].sort();
}

describe('the cloud policies', () => {
  for (const profile of Object.values(PROFILES)) {
    it(`allow exactly the calls that the code can make on ${profile.title}`, () => {
      assert.deepEqual(grantedActions(profile.name), possibleCalls(profile));
      assert.ok(policyOf(profile.name).Statement.every(({ Effect }) => Effect === 'Allow'));
    });
  }

  it('rest on tables that hold no action which the code never calls', () => {
    const root = new URL('../../src/cloud/', import.meta.url);
    const source = readdirSync(root, { recursive: true, encoding: 'utf8' })
      .filter((name) => name.endsWith('.ts'))
      .map((name) => readFileSync(new URL(name, root), 'utf8'))
      .join('\n');
    const tabled = [...[EC2_COMMANDS, ELB_COMMANDS, ELBV2_COMMANDS].flatMap(Object.keys), ...OAPI_ACTIONS];
    const unused = tabled.filter((action) => !new RegExp(`ctx,\\s+'${action}'`).test(source));
    assert.deepEqual(unused, []);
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
