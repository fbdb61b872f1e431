// The balancers that no Service uses and that are no orphans. They are listed, and never deleted.
import { allBalancers } from '../../cloud/model/snapshot.ts';
import { isRetained, ownerOfBalancer, whyMayBeRetained } from '../observe/group-proof.ts';
import { childPrefixIn } from '../observe/names.ts';
import { isBeingDeleted } from '../observe/ownership.ts';
import { titleOfBalancer, titleOfTargetGroup } from '../steps/describe.ts';
import { mayBeOrphan, type OrphanInputs } from './orphans.ts';
import { ServiceIndex } from './service-index.ts';

/** A name that a controller derives from a Service's UID. */
const DERIVED_NAME = /^[\da-f]{32}$|^[\da-f]{30}-[abc]$/;

/** What looks left behind, but cannot be proven to be for want of a right. It is listed, and never deleted. */
export interface Unproven {
  readonly kind: 'load_balancer' | 'target_group';
  readonly id: string;
  readonly title: string;
  readonly evidence: readonly string[];
}

export function findUnproven(inputs: OrphanInputs): Unproven[] {
  const { cloud, snapshot, services } = inputs;
  const serviceIndex = new ServiceIndex(cloud, services);
  const balancers = allBalancers(snapshot).flatMap((live): Unproven[] => {
    const why = mayBeOrphan(inputs, serviceIndex, live) && whyMayBeRetained(cloud, live, snapshot.groups);
    const key = ownerOfBalancer(cloud, live, snapshot.groups);
    // The network holds other balancers too, such as the API server's.
    const looksLeftBehind =
      key === undefined
        ? !serviceIndex.balancerNames.has(live.name) && DERIVED_NAME.test(live.name)
        : serviceIndex.whyGone(key) !== undefined;
    if (!why || !looksLeftBehind) return [];
    const evidence = [`no Service shows its address, ${live.dnsName}`, why];
    return [{ kind: 'load_balancer', id: live.dnsName, title: titleOfBalancer(live), evidence }];
  });
  const targetGroups = [...snapshot.targetGroups.values()].flatMap((group): Unproven[] => {
    const prefix =
      group.tagsUnknown && group.balancerArns.length === 0 ? childPrefixIn(group.name) : undefined;
    if (prefix === undefined || serviceIndex.childPrefixes.has(prefix)) return [];
    const evidence = [
      'no balancer uses it',
      `no Service has a name that gives ${prefix}`,
      'its tags cannot be read',
    ];
    return [{ kind: 'target_group', id: group.arn, title: titleOfTargetGroup(group), evidence }];
  });
  return [...balancers, ...targetGroups];
}

/** A balancer that its Service has left behind on purpose. */
export interface Retained {
  readonly name: string;
  readonly address: string;
  /** The `namespace/name` of that Service. */
  readonly service: string;
}

export function findRetained({ cloud, snapshot }: Pick<OrphanInputs, 'cloud' | 'snapshot'>): Retained[] {
  return allBalancers(snapshot).flatMap((live) => {
    const service =
      isRetained(live, snapshot.groups) &&
      !isBeingDeleted(live) &&
      ownerOfBalancer(cloud, live, snapshot.groups);
    return service ? { name: live.name, address: live.dnsName, service } : [];
  });
}
