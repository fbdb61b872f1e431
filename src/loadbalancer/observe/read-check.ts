import { without } from '../../base/lists.ts';
import type { Cloud } from '../../cloud/cloud.ts';
import { keyOf, type Service } from '../../kube/objects.ts';
import { readyConditionOf } from '../spec/mode.ts';
import type { Tagged } from '../steps/builders.ts';
import type { Observed } from './inputs.ts';
import { balancerInDescription, derivedNames } from './names.ts';
import { networkBalancersIn } from './ownership.ts';

/** Reads can lag or come back empty. This tells when they have left out something that a Service is known to have. */
export class ReadCheck {
  /** The Services that reads have once shown whole. From then on, the inventory notices what goes missing. */
  readonly #seenWhole = new Set<string>();

  constructor(private readonly cloud: Cloud) {}

  isIncomplete(service: Service, observed: Observed): boolean {
    const { balancers, targetGroups, groups } = observed.owned;
    // The API server clears the addresses of a Service that is no longer of type LoadBalancer.
    const published = Math.max(
      service.status.loadBalancer.ingress.length,
      Number(readyConditionOf(service)?.status === 'True'),
    );
    const isUnlisted = (resource: Tagged): boolean => this.cloud.inventory.isUnlisted(resource);
    if (published > 0 && [...balancers, ...targetGroups, ...groups].some(isUnlisted)) return true;
    if (this.#seenWhole.has(keyOf(service))) return false;
    if (
      !observed.showsAllWrites &&
      (balancers.length < published || this.#hasDanglingReference(service, observed, published > 0))
    )
      return true;
    this.#seenWhole.add(keyOf(service));
    return false;
  }

  forget(key: string): void {
    this.#seenWhole.delete(key);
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
    return (
      (balancers.length === 0 && otherNames.length > 0) ||
      (isPublished && targetGroups.length === 0 && networkBalancersIn(balancers).length > 0) ||
      groupIds.some((id) => !groups.has(id)) ||
      subnetIds.some((id) => !subnets.has(id))
    );
  }
}
