import type { BalancingProfile } from '../../cloud/profiles/balancing.ts';
import { keyOf, type Service } from '../../kube/objects.ts';
import type { Metrics } from '../../metrics/metrics.ts';
import { type Orphan, ORPHAN_KINDS } from '../gc/orphans.ts';
import { BEING_REPLACED } from '../replacement/stages.ts';
import { PROVISIONING } from '../spec/diagnostics.ts';
import { BACKENDS_HEALTHY, conditionOf, isReconciled, modeOf, readyConditionOf } from '../spec/mode.ts';

const STATES = ['ready', 'pending', 'failed', 'paused', 'deleting'] as const;

/** Counts Services by state, and times how long each waits for its first address. */
export class ServiceMetrics {
  readonly #waitingSince = new Map<string, number>();

  constructor(
    private readonly metrics: Metrics,
    private readonly profile: BalancingProfile,
    allServices: () => readonly Service[],
  ) {
    for (const state of STATES) metrics.services.set({ state }, 0);
    metrics.onScrape(metrics.backendsHealthy, (gauge) => {
      for (const service of allServices()) {
        const { status = 'Unknown' } = conditionOf(service, BACKENDS_HEALTHY) ?? {};
        if (status === 'Unknown' || !isReconciled(service, profile)) continue;
        const { namespace = '', name } = service.metadata;
        gauge.set({ service_namespace: namespace, service_name: name }, Number(status === 'True'));
      }
    });
  }

  note(before: Service | undefined, after: Service | undefined): void {
    const [was, is] = [this.#stateOf(before), this.#stateOf(after)];
    if (was) this.metrics.services.dec({ state: was });
    if (is) this.metrics.services.inc({ state: is });

    const service = after ?? before;
    if (!service) return;
    const key = keyOf(service);
    const since = this.#waitingSince.get(key);
    const isServed = is !== undefined && is !== 'deleting';
    if (isServed && service.status.loadBalancer.ingress.length === 0) {
      this.#waitingSince.set(key, since ?? performance.now());
      return;
    }
    if (isServed && since !== undefined) this.metrics.timeToReady.observe((performance.now() - since) / 1000);
    this.#waitingSince.delete(key);
  }

  countOrphans(orphans: readonly Orphan[]): void {
    for (const kind of ORPHAN_KINDS)
      this.metrics.orphans.set({ kind }, orphans.filter((orphan) => orphan.kind === kind).length);
  }

  #stateOf(service: Service | undefined): (typeof STATES)[number] | undefined {
    const mode = modeOf(service, this.profile);
    if (!service || mode === 'none') return undefined;
    const condition = readyConditionOf(service);
    if (condition?.reason === 'Paused') return 'paused';
    if (mode === 'delete') return 'deleting';
    if (!condition || [PROVISIONING, 'CloudBusy', BEING_REPLACED.reason].includes(condition.reason ?? ''))
      return 'pending';
    return condition.status === 'True' ? 'ready' : 'failed';
  }
}
