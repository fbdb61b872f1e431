import { sortBy } from '../../base/lists.ts';
import { hasCode, POSTPONED } from '../../cloud/calls/cloud-error.ts';
import type { BalancerType } from '../../cloud/profiles/balancing.ts';
import { keyOf, type Service } from '../../kube/objects.ts';
import { servingContext } from '../evaluate.ts';
import type { Retained } from '../gc/unproven.ts';
import { servingListeners } from '../health/backends.ts';
import type { Inputs } from '../observe/inputs.ts';
import { isBeingDeleted } from '../observe/ownership.ts';
import type { PlanContext } from '../plan/context.ts';
import { conditionOf, modeOf, readyConditionOf, REPLACING } from '../spec/mode.ts';
import { explain } from '../status/status.ts';
import { type BackendCount, countBehind } from './backend-count.ts';

const NO_BACKEND: BackendCount = { registered: 0, healthy: 0 };

/** A Service at a glance. */
export interface ServiceSummary {
  readonly service: string;
  readonly kind: BalancerType;
  readonly balancers: readonly string[];
  readonly addresses: readonly string[];
  /** As its condition says. Undefined if it has none, as under a Go controller, or if a pause leaves it unknown. */
  readonly ready?: boolean;
  readonly notReadyReason?: string;
  /** Of the listener that has the fewest healthy ones. Undefined if the listeners could not be read. */
  readonly backends?: BackendCount;
  readonly paused: boolean;
  readonly deleting: boolean;
  readonly replacing?: { readonly stage: string; readonly message: string };
  readonly failedReads: readonly string[];
}

/** During a replacement, `servingContext` may give the Service an address that its status does not show. */
export function shownContext(inputs: Inputs): PlanContext {
  return { ...servingContext(inputs), service: inputs.service };
}

export function summarizeService(context: PlanContext): ServiceSummary {
  const { cloud, service, intent, observed } = context;
  const [ready, replacing] = [readyConditionOf(service), conditionOf(service, REPLACING)];
  const counts = servingListeners(context)?.map((listener) => countBehind(observed, listener));
  const [worst = NO_BACKEND] = sortBy(counts ?? [], ({ healthy }) => [healthy ?? Infinity]);
  return {
    service: keyOf(service),
    kind: context.balancerType,
    balancers: context.serving.map(({ name }) => name),
    addresses: addressesOf(service),
    ready: ready && ready.status !== 'Unknown' ? ready.status === 'True' : undefined,
    notReadyReason: ready?.status === 'False' ? ready.reason : undefined,
    backends: deadAddressesOf(context).length > 0 ? NO_BACKEND : counts && worst,
    // The controller may have a flag that this command was not given.
    paused: intent === 'pause' || ready?.reason === 'Paused',
    deleting: intent === 'delete' || modeOf(service, cloud.profile.balancing) === 'delete',
    replacing:
      replacing?.status === 'True'
        ? { stage: replacing.reason ?? '', message: replacing.message ?? '' }
        : undefined,
    failedReads: observed.failures
      .filter((error) => !isUntried(error))
      .map((error) => explain(error).message),
  };
}

/** Where tags cannot be read, only a Service's status records a balancer that it has replaced and retained. */
export function findReplaced(all: readonly Inputs[]): Retained[] {
  const inUse = new Set(
    all.flatMap(({ observed }) => observed.owned.balancers.map(({ dnsName }) => dnsName)),
  );
  return all.flatMap(({ service, observed }) =>
    (observed.owned.replaced ?? [])
      .filter((live) => !inUse.has(live.dnsName) && !isBeingDeleted(live))
      .map(({ name, dnsName }) => ({ name, address: dnsName, service: keyOf(service) })),
  );
}

/** A read that was held back after other denials most likely lacks its right too, which is no failure. */
export function isUntried(error: Error): boolean {
  return hasCode(error, POSTPONED);
}

/** A pause and a deletion are someone's choice, though the Service may then not be ready. */
export function needsAttention({ ready, backends, paused, deleting }: ServiceSummary): boolean {
  return !deleting && (backends?.healthy === 0 || (ready === false && !paused));
}

export function addressesOf({ status }: Service): string[] {
  return status.loadBalancer.ingress.flatMap(({ hostname, ip }) => [hostname ?? [], ip ?? []].flat());
}

/** The addresses in the status that lead to none of the Service's balancers. */
export function deadAddressesOf({ service, observed }: PlanContext): string[] {
  const balancers = observed.owned.balancers.filter((live) => !isBeingDeleted(live));
  const mayHaveIp = (name: string, ip: string): boolean => {
    const read = observed.addresses?.get(name);
    return !read || read.publicIp === ip || read.privateIp === ip;
  };
  return service.status.loadBalancer.ingress.flatMap(({ hostname, ip }) => {
    if (hostname && !balancers.some(({ dnsName }) => dnsName.toLowerCase() === hostname.toLowerCase()))
      return hostname;
    return ip && !balancers.some(({ name }) => mayHaveIp(name, ip)) ? ip : [];
  });
}
