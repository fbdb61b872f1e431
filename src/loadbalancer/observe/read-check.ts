import { without } from '../../base/lists.ts';
import type { Cloud } from '../../cloud/cloud.ts';
import { keyOf, type Service } from '../../kube/objects.ts';
import { readRecord } from '../adoption/replacement-record.ts';
import { readyConditionOf } from '../spec/mode.ts';
import type { Observed } from './inputs.ts';
import { balancerInDescription, derivedNames } from './names.ts';
import { networkBalancersIn } from './ownership.ts';

/** Reads can lag or come back empty. This tells when they have left out something that a Service is known to have. */
export class ReadCheck {
  /** The Services that reads have once shown whole. From then on, the inventory notices what goes missing. */
  readonly #seenWhole = new Set<string>();

  constructor(private readonly cloud: Cloud) {}

  isIncomplete(service: Service, observed: Observed, isDeleting: boolean): boolean {
    // The API server clears the addresses of a Service that is no longer of type LoadBalancer.
    const published = Math.max(
      service.status.loadBalancer.ingress.length,
      Number(readyConditionOf(service)?.status === 'True'),
    );
    if (published > 0 && this.#hasUnconfirmedAbsence(observed, isDeleting)) return true;
    if (this.#seenWhole.has(keyOf(service))) return false;
    const record = readRecord(service);
    const recorded = record ? record.old.balancers.length + record.next.balancers.length : 0;
    const lacksBalancer = observed.owned.balancers.length < Math.max(published, recorded);
    if (
      !observed.showsAllWrites &&
      (lacksBalancer || this.#hasDanglingReference(service, observed, published > 0))
    )
      return true;
    this.#seenWhole.add(keyOf(service));
    return false;
  }

  forget(key: string): void {
    this.#seenWhole.delete(key);
  }

  #hasUnconfirmedAbsence({ owned, targets }: Observed, isDeleting: boolean): boolean {
    const { inventory } = this.cloud;
    const { balancers, targetGroups, groups } = owned;
    if ([...balancers, ...targetGroups, ...groups].some((each) => inventory.isUnlisted(each))) return true;
    // A deletion reads no details but the targets of what it retains, so no other absence would ever be confirmed.
    if (isDeleting) return [...targets.keys()].some((arn) => inventory.network?.targets.isUnlisted(arn));
    return [...balancers, ...targetGroups].some((each) => inventory.hasUnlistedDetails(each));
  }

  #hasDanglingReference(
    service: Service,
    { owned, groups, subnets, nodeSet }: Observed,
    isPublished: boolean,
  ): boolean {
    const { balancers, targetGroups } = owned;
    const groupIds = [...nodeSet.groupIds, ...balancers.flatMap((live) => live.groupIds)];
    // A deletion reads neither Nodes nor subnets.
    const subnetIds = nodeSet.members.length > 0 ? balancers.flatMap((live) => live.subnetIds) : [];
    // Building again under another name than a retained balancer's would not be refused as a duplicate.
    const derived = derivedNames(service, this.cloud.profile.balancing);
    const otherNames = without(
      owned.groups.flatMap(({ description }) => balancerInDescription(description) ?? []),
      derived,
    );
    const lacksNamedBalancer = balancers.length === 0 && otherNames.length > 0;
    const lacksTargetGroups =
      isPublished && targetGroups.length === 0 && networkBalancersIn(balancers).length > 0;
    // Every network has a default group.
    const lacksGroup = groupIds.some((id) => !groups.has(id)) || (groups.size === 0 && isPublished);
    const lacksSubnet = subnetIds.some((id) => !subnets.has(id));
    return lacksNamedBalancer || lacksTargetGroups || lacksGroup || lacksSubnet;
  }
}
