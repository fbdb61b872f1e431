import { sortBy } from '../../base/lists.ts';
import { hasCode, POSTPONED } from '../../cloud/calls/cloud-error.ts';
import type { BalancerType } from '../../cloud/profiles/balancing.ts';
import { keyOf, type Service } from '../../kube/objects.ts';
import { servingListeners } from '../health/backends.ts';
import type { PlanContext } from '../plan/context.ts';
import { conditionOf, readyConditionOf, REPLACING } from '../spec/mode.ts';
import { explain } from '../status/status.ts';
import { type BackendCount, countBehind } from './backend-count.ts';

/** A Service at a glance. */
export interface ServiceSummary {
  readonly service: string;
  readonly kind: BalancerType;
  readonly balancers: readonly string[];
  readonly addresses: readonly string[];
  /** As its condition says. Undefined if it has none, as under a Go controller. */
  readonly ready?: boolean;
  readonly notReadyReason?: string;
  /** Of the listener that has the fewest healthy ones. Undefined if the listeners could not be read. */
  readonly backends?: BackendCount;
  readonly paused: boolean;
  readonly deleting: boolean;
  readonly replacing?: { readonly stage: string; readonly message: string };
  readonly failedReads: readonly string[];
}

export function summarizeService(context: PlanContext): ServiceSummary {
  const { service, intent, observed } = context;
  const [ready, replacing] = [readyConditionOf(service), conditionOf(service, REPLACING)];
  const counts = servingListeners(context)?.map((listener) => countBehind(observed, listener));
  const [worst = { registered: 0, healthy: 0 }] = sortBy(counts ?? [], ({ healthy }) => [
    healthy ?? Infinity,
  ]);
  return {
    service: keyOf(service),
    kind: context.balancerType,
    balancers: context.serving.map(({ name }) => name),
    addresses: addressesOf(service),
    ready: ready && ready.status === 'True',
    notReadyReason: ready?.status === 'True' ? undefined : ready?.reason,
    backends: counts && worst,
    paused: intent === 'pause',
    deleting: intent === 'delete',
    replacing:
      replacing?.status === 'True'
        ? { stage: replacing.reason ?? '', message: replacing.message ?? '' }
        : undefined,
    failedReads: observed.failures
      .filter((error) => !isUntried(error))
      .map((error) => explain(error).message),
  };
}

/** A read that was held back after other denials most likely lacks its right too, which is no failure. */
export function isUntried(error: Error): boolean {
  return hasCode(error, POSTPONED);
}

/** A pause and a deletion are someone's choice, though the Service is then not ready. */
export function needsAttention({ ready, backends, paused, deleting }: ServiceSummary): boolean {
  return !deleting && (backends?.healthy === 0 || (ready === false && !paused));
}

export function addressesOf({ status }: Service): string[] {
  return status.loadBalancer.ingress.flatMap(({ hostname, ip }) => [hostname ?? [], ip ?? []].flat());
}
