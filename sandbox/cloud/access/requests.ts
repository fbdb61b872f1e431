// What a call asks of the policy: which actions, on which resources, with which tags.
import type { Account } from '../account.ts';
import type { Call, Service } from '../calls.ts';
import { placementOf, profileName } from '../compute/launch-request.ts';
import { defaultGroupIds } from '../machines/launch.ts';
import type { Tags } from '../state.ts';
import type { Params } from '../wire/params.ts';
import { type AccessRequest, allows, type PolicyDocument, withoutConditions } from './policy.ts';

/** Outscale judges FCU under `ec2:` too, and a right under one prefix gives nothing under another. */
const PREFIXES: Record<Service, string> = {
  compute: 'ec2',
  loadBalancing: 'elasticloadbalancing',
  oapi: 'api',
  sts: 'sts',
  metadata: 'metadata',
};

interface Resource {
  arn: string;
  /** Absent when the resource is. */
  tags: Tags | undefined;
}

/** Stands for the ID of a resource that the call is about to create. */
const NEW = '*';

export function actionOf({ service, action }: Call): string {
  return `${PREFIXES[service]}:${action}`;
}

/**
 * The first action that the call needs and the policy does not allow. STS calls are checked against the
 * role's trust settings instead.
 */
export function deniedAction(
  account: Account,
  policy: PolicyDocument | undefined,
  call: Call,
  params: Params,
): string | undefined {
  const { behaviour } = account;
  if (!policy || call.service === 'sts') return undefined;
  const isDryRun = call.service === 'oapi' && params.text('DryRun') === 'true';
  if (isDryRun && behaviour.deniedDryRun === 'accepted') return undefined;
  const isAllowed = (request: AccessRequest) =>
    request.isMissing && behaviour.missingUnderCondition === 'notFound'
      ? allows(withoutConditions(policy), request)
      : allows(policy, request);
  return requestsOf(account, call, params).find((request) => !isAllowed(request))?.action;
}

function requestsOf(account: Account, call: Call, params: Params): AccessRequest[] {
  if (account.dialect.policiesSeeResources && !call.action.startsWith('Describe')) {
    if (call.service === 'compute') return computeRequests(account, call, params);
    if (call.service === 'loadBalancing') return balancingRequests(account, call, params);
  }
  return [{ action: actionOf(call), resource: '*', context: {} }];
}

function computeRequests(account: Account, call: Call, params: Params): AccessRequest[] {
  const action = actionOf(call);
  const named = (id: string) => computeResource(account, id);
  if (call.action === 'RunInstances') return launchRequests(account, call, params);
  if (call.action === 'CreateSecurityGroup') {
    const tags = tagsIn(params.list('TagSpecification').flatMap((each) => each.list('Tag')));
    const group = { arn: `arn:aws:ec2:${account.region}:${account.id}:security-group/${NEW}`, tags };
    return [
      accessRequest(action, group, tags),
      // The tags are for the group, so the request on its VPC carries none.
      accessRequest(action, named(params.text('VpcId') ?? 'vpc-'), {}),
      ...taggingAtCreation('ec2:CreateTags', call, group, tags),
    ];
  }
  const ids = [
    ...params.texts('ResourceId'),
    ...params.texts('InstanceId'),
    ...[params.text('AllocationId') ?? []].flat(),
    ...['GroupId', 'RouteTableId', 'NetworkInterfaceId', 'InstanceId']
      .flatMap((name) => params.text(name) ?? [])
      .slice(0, 1),
  ];
  const resources = ids.length > 0 ? ids.map(named) : [{ arn: '*', tags: undefined }];
  return resources.map((resource) => accessRequest(action, resource, tagsIn(params.list('Tag'))));
}

/** A launch needs the right on all that it makes and all that it uses. Each new thing has its own tags. */
function launchRequests(account: Account, call: Call, params: Params): AccessRequest[] {
  const { state, region, id } = account;
  const action = actionOf(call);
  const arnOf = (path: string) => `arn:aws:ec2:${region}:${id}:${path}`;
  const instanceKeys = {
    'ec2:InstanceType': params.text('InstanceType') ?? account.dialect.instanceType,
    'ec2:MetadataHttpTokens': params.child('MetadataOptions')?.text('HttpTokens') ?? 'optional',
  };
  const made = ['instance', 'volume', 'network-interface'].flatMap((type) => {
    const specifications = params
      .list('TagSpecification')
      .filter((each) => each.text('ResourceType') === type);
    const tags = tagsIn(specifications.flatMap((each) => each.list('Tag')));
    const created = { arn: arnOf(`${type}/${NEW}`), tags: {} };
    const request = accessRequest(action, created, tags);
    if (type === 'instance') Object.assign(request.context, instanceKeys);
    return [request, ...taggingAtCreation('ec2:CreateTags', call, created, tags)];
  });

  const { subnetId = 'subnet-', groupIds } = placementOf(params);
  const groups = groupIds.length > 0 ? groupIds : defaultGroupIds(state, state.subnets.get(subnetId));
  const keyName = params.text('KeyName');
  const used: Resource[] = [
    // An image's ARN names no account.
    { arn: `arn:aws:ec2:${region}::image/${params.text('ImageId') ?? ''}`, tags: {} },
    ...[subnetId, ...groups].map((each) => computeResource(account, each)),
    ...(keyName ? [{ arn: arnOf(`key-pair/${keyName}`), tags: {} }] : []),
  ];
  const requests = [...made, ...used.map((resource) => accessRequest(action, resource, {}))];
  const role = profileName(params);
  if (role !== undefined) {
    const context = { 'iam:PassedToService': 'ec2.amazonaws.com' };
    requests.push({ action: 'iam:PassRole', resource: `arn:aws:iam::${id}:role/${role}`, context });
  }
  return requests;
}

function computeResource({ state, region, id: accountId }: Account, id: string): Resource {
  const kinds: [prefix: string, type: string, tags: Tags | undefined][] = [
    ['sg-', 'security-group', state.groups.get(id)?.tags],
    ['i-', 'instance', state.instances.get(id)?.tags],
    ['rtb-', 'route-table', state.routeTables.get(id)?.tags],
    ['subnet-', 'subnet', state.subnets.get(id)?.tags],
    ['vpc-', 'vpc', state.vpcs.get(id)?.tags],
    ['eipalloc-', 'elastic-ip', state.publicIps.get(id)?.tags],
    ['eni-', 'network-interface', {}],
  ];
  const [, type = '*', tags] = kinds.find(([prefix]) => id.startsWith(prefix)) ?? [];
  return { arn: `arn:aws:ec2:${region}:${accountId}:${type}/${id}`, tags };
}

function balancingRequests(account: Account, call: Call, params: Params): AccessRequest[] {
  const { state, region, id } = account;
  const action = actionOf(call);
  const arnOf = (path: string) => `arn:aws:elasticloadbalancing:${region}:${id}:${path}`;
  const tags = tagsIn(params.list('Tags'));
  const balancers = [...state.networkBalancers.values()];
  const known = [
    ...balancers,
    ...balancers.flatMap(({ listeners }) => listeners),
    ...state.targetGroups.values(),
  ];
  const byArn = (arn: string): Resource => ({ arn, tags: known.find((each) => each.arn === arn)?.tags });
  const byName = (name: string): Resource => ({
    arn: arnOf(`loadbalancer/${name}`),
    tags: state.balancers.get(name)?.tags,
  });

  const newPath = new Map([
    [
      'CreateLoadBalancer',
      `loadbalancer/${params.text('LoadBalancerName') ?? `net/${params.text('Name') ?? ''}/${NEW}`}`,
    ],
    ['CreateTargetGroup', `targetgroup/${params.text('Name') ?? ''}/${NEW}`],
    ['CreateListener', `listener/net/${NEW}`],
  ]).get(call.action);
  if (newPath) {
    const created = { arn: arnOf(newPath), tags };
    const parent = params.text('LoadBalancerArn');
    return [
      accessRequest(action, parent === undefined ? created : byArn(parent), tags),
      ...taggingAtCreation('elasticloadbalancing:AddTags', call, created, tags),
    ];
  }
  const arns = ['ListenerArn', 'TargetGroupArn', 'LoadBalancerArn'].flatMap(
    (name) => params.text(name) ?? [],
  );
  const resources = [
    ...[...arns, ...params.texts('ResourceArns')].map(byArn),
    ...[params.text('LoadBalancerName') ?? [], params.texts('LoadBalancerNames')].flat().map(byName),
  ];
  if (resources.length === 0) resources.push({ arn: '*', tags: undefined });
  return resources.map((resource) => accessRequest(action, resource, tags));
}

/** Tags given to a create need the right to tag as well. */
function taggingAtCreation(action: string, call: Call, created: Resource, tags: Tags): AccessRequest[] {
  if (Object.keys(tags).length === 0) return [];
  const request = accessRequest(action, created, tags);
  return [
    { ...request, context: { ...request.context, [`${PREFIXES[call.service]}:CreateAction`]: call.action } },
  ];
}

function accessRequest(action: string, { arn, tags }: Resource, requestTags: Tags): AccessRequest {
  const keyed = (prefix: string, given: Tags) =>
    Object.entries(given).map(([key, value]): [string, string] => [`${prefix}/${key}`, value]);
  const context = Object.fromEntries([
    ...keyed('aws:RequestTag', requestTags),
    ...keyed('aws:ResourceTag', tags ?? {}),
    ...(action.startsWith('ec2:') ? keyed('ec2:ResourceTag', tags ?? {}) : []),
  ]);
  return { action, resource: arn, context, isMissing: tags === undefined };
}

/** The policy is asked before the parameters are checked, so nothing is refused here. */
function tagsIn(members: Params[]): Tags {
  return Object.fromEntries(members.map((tag) => [tag.text('Key') ?? '', tag.text('Value') ?? '']));
}
