// Probes the Outscale behaviours that no documentation confirms, on a temporary group and balancer.
import assert from 'node:assert/strict';
import { DIALECTS } from '../../sandbox/cloud/dialects.ts';
import { MAX_FILTER_VALUES } from '../../src/cloud/drivers/wire.ts';
import type { Account } from './account.ts';
import { retry } from './retry.ts';

export interface Fact {
  readonly question: string;
  /** What the emulator answers by default. */
  readonly assumed: string;
  readonly found: string;
  /** The cloud's code, if it refused. */
  readonly code?: string;
}

const LISTENER = { Protocol: 'TCP', LoadBalancerPort: 80, InstanceProtocol: 'TCP', InstancePort: 30080 };
const POLICY = 'proxy';

function rule(port: number, Description?: string) {
  return {
    IpProtocol: 'tcp',
    FromPort: port,
    ToPort: port,
    IpRanges: [{ CidrIp: '192.0.2.0/24', Description }],
  };
}

/** As many as the controller puts in one filter. No machine has any of them. */
export function manyInstanceIds() {
  return Array.from({ length: MAX_FILTER_VALUES }, (_, index) => `i-${String(index).padStart(8, '0')}`);
}

export async function setProxyPolicy({ elb }: Account, LoadBalancerName: string, InstancePort: number) {
  await elb.createLoadBalancerPolicy({
    LoadBalancerName,
    PolicyName: POLICY,
    PolicyTypeName: 'ProxyProtocolPolicyType',
    PolicyAttributes: [{ AttributeName: 'ProxyProtocol', AttributeValue: 'true' }],
  });
  await elb.setLoadBalancerPoliciesForBackendServer({
    LoadBalancerName,
    InstancePort,
    PolicyNames: [POLICY],
  });
}

export async function probeFacts(account: Account, signal: AbortSignal, report: (fact: Fact) => void) {
  const { ec2, elb, prefix, settings } = account;
  const { behaviour, unknownActions } = DIALECTS[settings.cloud];
  const inVpc = { Name: 'vpc-id', Values: [settings.vpcId] };

  /** An error counts as a result, unless it is a denial, throttling or a server error. */
  async function probe(question: string, assumed: string, attempt: () => Promise<string>) {
    signal.throwIfAborted();
    const answer = await attempt().then(
      (found) => ({ found }),
      (error) => {
        const code = error.Code ?? error.Error?.Code ?? error.name;
        const isAnswer = error.$metadata?.httpStatusCode === 400 && !/Throttl|Denied|Unauthorized/.test(code);
        return { found: isAnswer ? 'refused' : 'unknown', code };
      },
    );
    report({ question, assumed, ...answer });
  }
  const accepted = (call: Promise<unknown>) => call.then(() => 'accepted');

  const spec = { GroupName: `${prefix}-facts`, Description: 'Outrigger live check', VpcId: settings.vpcId };
  const findGroup = async () =>
    (await account.groups()).find(({ GroupName }) => GroupName === spec.GroupName);
  const readGroup = (isCurrent = (group) => Boolean(group)) =>
    retry(async () => {
      const group = await findGroup();
      assert.ok(group && isCurrent(group), `${spec.GroupName} does not show the last write`);
      return group;
    }, signal);
  let GroupId: string | undefined;
  await probe('Tags given to CreateSecurityGroup', behaviour.tagOnCreate, async () => {
    const TagSpecifications = [{ ResourceType: 'security-group', Tags: [{ Key: 'check', Value: prefix }] }];
    ({ GroupId } = await ec2.createSecurityGroup({ ...spec, TagSpecifications }));
    return (await readGroup()).Tags?.length > 0 ? 'applied' : 'dropped';
  });
  GroupId ??= (await ec2.createSecurityGroup(spec)).GroupId;
  await readGroup();

  await probe('A description on a rule', behaviour.ruleDescriptions, async () => {
    await ec2.authorizeSecurityGroupIngress({ GroupId, IpPermissions: [rule(1, 'check')] });
    const { IpPermissions } = await readGroup((group) => group.IpPermissions?.length > 0);
    return IpPermissions[0].IpRanges[0].Description ? 'kept' : 'ignored';
  });
  await probe('Revoking a rule that is not there', behaviour.revokeMissingRule, () =>
    ec2.revokeSecurityGroupIngress({ GroupId, IpPermissions: [rule(2)] }).then(() => 'ignored'),
  );
  await probe(
    'MaxResults on DescribeInstances',
    behaviour.maxResults === 'refused' ? 'refused' : 'accepted',
    () => accepted(ec2.describeInstances({ Filters: [inVpc], MaxResults: 5 })),
  );
  await probe(`${MAX_FILTER_VALUES} values in a filter`, 'accepted', () => {
    const Values = manyInstanceIds();
    return accepted(ec2.describeInstances({ Filters: [{ Name: 'instance-id', Values }] }));
  });
  await probe('A tag filter on DescribeSubnets', behaviour.subnetTagFilters, async () => {
    const { Subnets = [] } = await ec2.describeSubnets({
      Filters: [inVpc, { Name: 'tag-key', Values: [prefix] }],
    });
    return Subnets.length === 0 ? 'honoured' : 'ignored';
  });
  await probe(
    'Zone IDs',
    unknownActions.includes('DescribeAvailabilityZones') ? 'refused' : 'given',
    async () => {
      const { AvailabilityZones = [] } = await ec2.describeAvailabilityZones({});
      return AvailabilityZones.some(({ ZoneId }) => ZoneId) ? 'given' : 'absent';
    },
  );

  const balancer = { LoadBalancerName: `${prefix}-facts` };
  const readBalancer = async () => {
    const found = (await account.classicBalancers()).find(
      (each) => each.LoadBalancerName === balancer.LoadBalancerName,
    );
    assert.ok(found, `${balancer.LoadBalancerName} is not listed`);
    return found;
  };
  const placement = { Scheme: 'internal', Subnets: [settings.subnetId], SecurityGroups: [GroupId] };
  await elb.createLoadBalancer({ ...balancer, ...placement, Listeners: [LISTENER] });
  await retry(readBalancer, signal);

  await probe('Creating a listener again', behaviour.repeatListener, () =>
    accepted(elb.createLoadBalancerListeners({ ...balancer, Listeners: [LISTENER] })),
  );
  await probe('ApplySecurityGroupsToLoadBalancer', behaviour.applySecurityGroups, () =>
    accepted(elb.applySecurityGroupsToLoadBalancer({ ...balancer, SecurityGroups: [GroupId] })),
  );
  await probe('The cross-zone attribute', behaviour.crossZoneAttribute, async () => {
    const LoadBalancerAttributes = { CrossZoneLoadBalancing: { Enabled: true } };
    await elb.modifyLoadBalancerAttributes({ ...balancer, LoadBalancerAttributes });
    const reply = await elb.describeLoadBalancerAttributes(balancer);
    return reply.LoadBalancerAttributes?.CrossZoneLoadBalancing?.Enabled ? 'kept' : 'ignored';
  });
  await probe('Where a backend policy shows', behaviour.backendPoliciesIn, async () => {
    await setProxyPolicy(account, balancer.LoadBalancerName, LISTENER.InstancePort);
    const { ListenerDescriptions = [], BackendServerDescriptions = [] } = await readBalancer();
    const shows = (entries) => entries.some(({ PolicyNames }) => PolicyNames?.includes(POLICY));
    if (shows(ListenerDescriptions)) return shows(BackendServerDescriptions) ? 'both' : 'listeners';
    return shows(BackendServerDescriptions) ? 'backends' : 'nowhere';
  });
  await probe('DescribeLoadBalancerPolicies', behaviour.describePolicies, () =>
    accepted(elb.describeLoadBalancerPolicies(balancer)),
  );
}
