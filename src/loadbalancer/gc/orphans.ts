import { formatList } from '../../base/lists.ts';
import type { CloudInfo } from '../../cloud/cloud.ts';
import type { AnyBalancer, TargetGroup } from '../../cloud/model/network-balancers.ts';
import type { SecurityGroup, Tags } from '../../cloud/model/resources.ts';
import { allBalancers, type CloudSnapshot } from '../../cloud/model/snapshot.ts';
import type { Service } from '../../kube/objects.ts';
import { isBehind } from '../observe/find-owned.ts';
import {
  attachedGroups,
  isRetained,
  isRetainedAsReplaced,
  mayBeThisClusters,
  ownerOfBalancer,
  whyMayBeRetained,
} from '../observe/group-proof.ts';
import { childPrefixIn, classicGroupName, serviceInDescription } from '../observe/names.ts';
import {
  isBackendGroup,
  isBeingDeleted,
  isMarkedForCollection,
  ownerOf,
  ownerOfGroup,
  SERVICE_TAG,
} from '../observe/ownership.ts';
import { isManaged } from '../observe/rule-ownership.ts';
import { deleteBalancer, deleteGroup, deleteTargetGroup } from '../steps/builders.ts';
import { describeStep } from '../steps/describe.ts';
import type { Step } from '../steps/steps.ts';
import { findOrphanedRules, shortNameInDescription } from './orphaned-rules.ts';
import { ServiceIndex } from './service-index.ts';

/** In the order in which they can be deleted. */
export const ORPHAN_KINDS = ['load_balancer', 'rule', 'target_group', 'security_group'] as const;

export interface Orphan {
  /** Only a teardown finds a `tag`. A running controller removes its own. */
  readonly kind: (typeof ORPHAN_KINDS)[number] | 'tag';
  /** A later resource of the same name has another. */
  readonly id: string;
  readonly title: string;
  /** Clauses that together show that it was this cluster's, and that nothing needs it. */
  readonly evidence: readonly string[];
  readonly deletion: Step;
  /** Stores what only this resource proves, before it is deleted. */
  readonly preparation?: readonly Step[];
  /** The IDs of the orphans that this one proves to be ours. It stays for as long as any of them does. */
  readonly proves?: readonly string[];
}

export interface OrphanInputs {
  readonly cloud: CloudInfo;
  readonly snapshot: CloudSnapshot;
  /** Listed after the cloud was read, so that no resource is newer than our view of who needs it. */
  readonly services: readonly Service[];
  readonly nodeGroupIds: ReadonlySet<string>;

  /** The ARNs of target groups that an orphaned balancer proved to be ours before it was deleted. */
  readonly proven?: ReadonlySet<string>;
  /** The IDs of orphaned balancers that are to stay, with all that they use. */
  readonly spared?: ReadonlySet<string>;
  /** Set when the cluster is gone, so that no controller will finish what is begun. */
  readonly teardown?: { readonly includesRetained: boolean } | undefined;
}

/** Load-balancer controllers and installers that work under the same cluster tag. */
const OTHER_MANAGERS =
  /\.k8s\.aws\/|^(sigs\.k8s\.io\/|kops\.k8s\.io\/|k8s\.io\/role\/|kubernetes\.io\/ingress-name$|aws:cloudformation:|aws:eks:|OscK8s(Role\/|MainSG\/|NoDelete$))/;
const GO_NLB_GROUP_DESCRIPTION = '[k8s] Managed SecurityGroup for LoadBalancer';

/** What was made for a Service that is gone. Whatever is uncertain is left out. Linear in Services, resources and rules. */
export function findOrphans(inputs: OrphanInputs): Orphan[] {
  const { cloud, snapshot, services, nodeGroupIds, spared } = inputs;
  const serviceIndex = new ServiceIndex(cloud, services);
  const balancers = allBalancers(snapshot).flatMap((balancer) => {
    const why = spared?.has(balancer.dnsName)
      ? undefined
      : evidenceForBalancer(inputs, serviceIndex, balancer);
    return why ? { balancer, why } : [];
  });

  const orphaned = new Set(balancers.map(({ balancer }) => balancer));
  // An interrupted teardown may have deleted a balancer that the cloud still lists.
  const survivors = allBalancers(snapshot).filter(
    (balancer) => !orphaned.has(balancer) && !(inputs.teardown && isBeingDeleted(balancer)),
  );
  const usedIds = new Set(
    survivors.flatMap((live) => [...live.groupIds, ...('arn' in live ? [live.arn] : [])]),
  );
  const retainedKeys = new Set(
    survivors
      .filter((live) => isRetained(live, snapshot.groups) && !isRetainedAsReplaced(live, snapshot.groups))
      .flatMap((live) => ownerOfBalancer(cloud, live, snapshot.groups) ?? []),
  );
  const isFree = (resource: SecurityGroup | TargetGroup): boolean =>
    !isSomeoneElses(cloud, resource.tags) && !retainedKeys.has(ownerOf(cloud, resource) ?? '');

  const targetGroups = [...snapshot.targetGroups.values()].flatMap((group) => {
    const isUnused = isFree(group) && !group.balancerArns.some((arn) => usedIds.has(arn));
    const isProven = group.tagsUnknown && (isBehind([...orphaned], group) || inputs.proven?.has(group.arn));
    const why =
      isUnused &&
      (isProven
        ? ['its balancer is orphaned']
        : cloud.cluster.owns(group.tags) && evidenceForChild(cloud, serviceIndex, group));
    return why ? { group, why } : [];
  });
  const groups = [...snapshot.groups.values()].flatMap((group) => {
    const isUsed =
      usedIds.has(group.id) ||
      nodeGroupIds.has(group.id) ||
      group.id === cloud.config.elbSecurityGroup ||
      serviceIndex.refersTo(group);
    const why = !isUsed && isFree(group) && evidenceForGroup(cloud, serviceIndex, group);
    return why ? { group, why } : [];
  });

  const orphan = (kind: Orphan['kind'], id: string, deletion: Step, why: string[], tags: Tags): Orphan => {
    const byDescription = kind === 'security_group' ? ["its description has this cluster's mark"] : [];
    const mark = cloud.cluster.owns(tags) ? ['it has the cluster tag'] : byDescription;
    return {
      kind,
      id,
      title: describeStep(deletion, snapshot).resource,
      evidence: [...mark, ...why],
      deletion,
    };
  };
  const { rules, referrersOf } = findOrphanedRules({
    ...inputs,
    serviceIndex,
    survivors,
    orphanedNames: new Set([...orphaned].flatMap(({ kind, name }) => (kind === 'network' ? name : []))),
    orphanedGroups: new Map(groups.map(({ group }) => [group.id, group])),
  });
  const unused = 'no balancer that stays uses it';
  return [
    ...balancers.map(({ balancer, why }) =>
      orphan('load_balancer', balancer.dnsName, deleteBalancer(balancer), why, balancer.tags),
    ),
    ...rules,
    ...targetGroups.map(({ group, why }) =>
      orphan('target_group', group.arn, deleteTargetGroup(group), [...why, unused], group.tags),
    ),
    ...groups.map(({ group, why }) => {
      const referrers = referrersOf(group.id);
      const block = `it cannot be deleted until you remove the rule that refers to it in ${formatList(referrers)}`;
      const evidence = [...why, unused, ...(referrers.length > 0 ? [block] : [])];
      return orphan('security_group', group.id, deleteGroup(group), evidence, group.tags);
    }),
  ];
}

function isSomeoneElses({ cluster }: CloudInfo, tags: Tags): boolean {
  return cluster.isSharedOrForeign(tags) || [...tags.keys()].some((key) => OTHER_MANAGERS.test(key));
}

export function mayBeOrphan(
  { cloud, snapshot, teardown }: OrphanInputs,
  serviceIndex: ServiceIndex,
  live: AnyBalancer,
): boolean {
  const tagged = live.tagsUnknown
    ? attachedGroups(live, snapshot.groups).filter((group) => isManaged(cloud, group))
    : [live];
  return (
    mayBeThisClusters(cloud, live, snapshot.groups) &&
    !tagged.some(({ tags }) => isSomeoneElses(cloud, tags)) &&
    !isBeingDeleted(live) &&
    (teardown?.includesRetained === true || !isRetained(live, snapshot.groups)) &&
    !serviceIndex.shows(live, snapshot)
  );
}

function evidenceForBalancer(
  inputs: OrphanInputs,
  serviceIndex: ServiceIndex,
  live: AnyBalancer,
): string[] | undefined {
  const { cloud, snapshot } = inputs;
  const { tags } = live;
  if (!mayBeOrphan(inputs, serviceIndex, live)) return undefined;
  if (!inputs.teardown?.includesRetained && whyMayBeRetained(cloud, live, snapshot.groups)) return undefined;
  const unshown = `no Service shows its address, ${live.dnsName}`;
  const key = ownerOfBalancer(cloud, live, snapshot.groups);
  if (key !== undefined) {
    const why = evidenceForKey(
      serviceIndex,
      key,
      key === tags.get(SERVICE_TAG) ? `its tag ${SERVICE_TAG}` : 'its security group',
    );
    return why && [...why, unshown];
  }
  const { shortNameTag = SERVICE_TAG } = cloud.profile.balancing;
  const serviceName = tags.get(shortNameTag);
  if (!serviceName || serviceIndex.mayBeNamedBy(serviceName, live, snapshot)) return undefined;
  return [`its tag ${shortNameTag} names ${serviceName}`, 'no Service asks for its name', unshown];
}

function evidenceForKey(serviceIndex: ServiceIndex, key: string, origin: string): string[] | undefined {
  const why = serviceIndex.whyGone(key);
  return why === undefined ? undefined : [`${origin} names ${key}`, why];
}

/** For a target group, or the group of a network balancer. */
function evidenceForChild(
  cloud: CloudInfo,
  serviceIndex: ServiceIndex,
  child: SecurityGroup | TargetGroup,
): string[] | undefined {
  if (isMarkedForCollection(cloud, child)) return ['a controller has tagged it for deletion'];
  const key = child.tags.get(SERVICE_TAG);
  if (key !== undefined) return evidenceForKey(serviceIndex, key, `its tag ${SERVICE_TAG}`);
  const prefix = childPrefixIn(child.name);
  if (prefix === undefined || serviceIndex.childPrefixes.has(prefix)) return undefined;
  return ["its name is one that is derived from a Service's", `no Service has a name that gives ${prefix}`];
}

function evidenceForGroup(
  cloud: CloudInfo,
  serviceIndex: ServiceIndex,
  group: SecurityGroup,
): string[] | undefined {
  const { name, description, tags } = group;
  if (isBackendGroup(cloud, group))
    return serviceIndex.isEmpty
      ? ['it is the shared backend group', 'no Service wants a balancer']
      : undefined;
  if (!cloud.cluster.owns(tags)) {
    const key = ownerOfGroup(cloud, group);
    return key === undefined ? undefined : evidenceForKey(serviceIndex, key, 'its description');
  }
  if (
    isMarkedForCollection(cloud, group) ||
    tags.has(SERVICE_TAG) ||
    description === GO_NLB_GROUP_DESCRIPTION
  )
    return evidenceForChild(cloud, serviceIndex, group);

  const prefix = classicGroupName('');
  if (!name.startsWith(prefix) || serviceIndex.balancerNames.has(name.slice(prefix.length))) return undefined;
  const key = serviceInDescription(description);
  if (key !== undefined) return evidenceForKey(serviceIndex, key, 'its description');
  const serviceName = shortNameInDescription(description);
  if (serviceName === undefined || serviceIndex.unfinished.has(serviceName)) return undefined;
  return [`its description names the Service ${serviceName}`, 'no Service asks for the balancer in its name'];
}
