import type { Logger } from 'pino';
import { formatList, unique } from '../../base/lists.ts';
import type { EventRecorder } from '../../kube/events.ts';
import type { Condition, Service } from '../../kube/objects.ts';
import type { Metrics } from '../../metrics/metrics.ts';
import type { Result } from '../apply/execute.ts';
import { PROBE_PENDING } from '../health/causes.ts';
import type { Inputs } from '../observe/inputs.ts';
import { RETAINED } from '../plan/retention.ts';
import type { Diagnostic } from '../spec/diagnostics.ts';
import { BACKENDS_HEALTHY, conditionOf, readyConditionOf } from '../spec/mode.ts';
import { describeChange } from '../steps/describe.ts';
import { isAboutBackends, type Plan, type Progress, type Step } from '../steps/steps.ts';
import { isNewVerdict, isWait, withoutRequestIds } from './status.ts';

/** Why a Service is being reconciled. */
export interface Trigger {
  /** Whether the Service or a Node has changed since it last converged. If not, any step repairs drift. */
  readonly isEdit: boolean;
  /** When the change was seen, or the sweep began. */
  readonly since: number;
  /** Whether it is this Service's turn for the reads that cost a call for each balancer. */
  readonly readsDetails: boolean;
}

/** Tells what happens to Services in events and metrics, under the reasons that the Go controllers use. */
export class EventReporter {
  constructor(
    readonly events: EventRecorder,
    private readonly metrics: Metrics,
  ) {}

  /** Runs `apply`, and tells how it went. */
  async reportApply(
    { intent, service, observed }: Inputs,
    { steps, retains }: Plan,
    trigger: Trigger,
    apply: () => Promise<Result>,
  ): Promise<Result> {
    const startedAt = performance.now();
    if (intent === 'delete' && observed.owned.balancers.length > 0 && steps.length > 0 && !retains)
      this.events.normal(service, 'DeletingLoadBalancer', 'Deleting load balancer');
    if (intent === 'ensure' && trigger.isEdit && !steps.every(isAboutBackends))
      this.events.normal(service, 'EnsuringLoadBalancer', 'Ensuring load balancer');
    const result = await apply();
    if (intent === 'ensure') this.#applied(service, steps, result, trigger, startedAt);
    return result;
  }

  #applied(
    service: Service,
    steps: readonly Step[],
    result: Result,
    trigger: Trigger,
    startedAt: number,
  ): void {
    const { events, metrics } = this;
    const repairs =
      trigger.isEdit || result.rejected.length > 0
        ? []
        : result.done.filter(({ bookkeeping }) => !bookkeeping);
    for (const { action } of repairs) metrics.driftRepairs.inc({ step: action.kind });
    if (repairs.length > 0) {
      const what = formatList(repairs.map(({ change }) => describeChange(change)));
      events.warning(
        service,
        'DriftRepaired',
        `The cloud had drifted from the Service, so the controller had to ${what}`,
      );
    }
    if (steps.length === 0 || !trigger.isEdit) return;

    const succeeded = result.failures.length === 0;
    if (!steps.every(isAboutBackends)) {
      if (succeeded) events.normal(service, 'EnsuredLoadBalancer', 'Ensured load balancer');
      return;
    }
    metrics.backendSyncs.inc();
    metrics.backendUpdateLatency.observe((performance.now() - startedAt) / 1000);
    metrics.backendSyncLatency.observe((performance.now() - trigger.since) / 1000);
    if (succeeded) {
      events.normal(service, 'UpdatedLoadBalancer', 'Updated load balancer with new hosts');
      return;
    }
    if (result.failures.every(isWait)) return;
    metrics.backendSyncErrors.inc();
    events.warning(
      service,
      'UpdateLoadBalancerFailed',
      `Error updating load balancer with new hosts: ${result.failures[0]?.message}`,
    );
  }

  /** Tells each stage of a replacement as it begins, and the end. The two are from before and after an apply. */
  tellReplacement(service: Service, before: Progress | undefined, after: Progress | undefined): void {
    const begun = [before, after].flatMap((progress) => (progress && !progress.since ? progress : []));
    for (const { message } of unique(begun.toReversed(), ({ stage }) => stage).toReversed())
      this.events.normal(service, 'ReplacingLoadBalancer', message);
    if (!before || after) return;
    this.tellRetention(service, before.retention ?? []);
    if (before.stage === 'Cancelling')
      this.events.normal(service, 'ReplacementCancelled', 'Kept the load balancer');
    else this.events.normal(service, 'ReplacedLoadBalancer', 'Replaced load balancer');
  }

  tellRetention(service: Service, notices: readonly Diagnostic[]): void {
    for (const { reason, message } of notices)
      this.events[reason === RETAINED ? 'normal' : 'warning'](service, reason, message);
  }

  /** Tells when the backends begin to fail, and when they recover. */
  tellHealth(service: Service, verdict: Condition): void {
    const isFailing = (condition?: Condition): boolean =>
      condition?.status === 'False' && condition.reason !== PROBE_PENDING;
    if (!isNewVerdict(service, verdict)) return;
    if (isFailing(verdict)) this.events.warning(service, 'BackendsUnhealthy', verdict.message ?? '');
    else if (verdict.status === 'True' && isFailing(conditionOf(service, BACKENDS_HEALTHY)))
      this.events.normal(service, 'BackendsHealthy', verdict.message ?? '');
  }

  /** Warns of each finding that the Service's condition does not show yet. */
  warnOfNew(
    service: Service,
    problems: readonly Diagnostic[],
    notices: readonly Diagnostic[],
    log: Logger,
  ): void {
    const told = withoutRequestIds(readyConditionOf(service)?.message ?? '');
    const isFailure = ({ isWait }: Diagnostic): boolean => !isWait;
    const isNew = ({ message }: Diagnostic): boolean => !told.includes(withoutRequestIds(message));
    for (const { reason, message } of [...problems, ...notices].filter(isFailure).filter(isNew))
      log.warn({ reason }, message);
    for (const { message } of problems.filter(isFailure).filter(isNew)) {
      this.events.warning(service, 'SyncLoadBalancerFailed', `Error syncing load balancer: ${message}`);
    }
    for (const { reason, message } of notices.filter(isFailure).filter(isNew))
      this.events.warning(service, reason, message);
  }
}
