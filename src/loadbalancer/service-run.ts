import type { Logger } from 'pino';
import type { Context } from '../base/context.ts';
import { messageOf, toError } from '../base/errors.ts';
import { without } from '../base/lists.ts';
import type { Cloud } from '../cloud/cloud.ts';
import { CACHED, FRESH } from '../cloud/inventory/list-cache.ts';
import { isConflict } from '../kube/errors.ts';
import { type Condition, keyOf, type Service } from '../kube/objects.ts';
import type { Applier } from './apply/applier.ts';
import { execute, type Result } from './apply/execute.ts';
import type { NameLocks } from './apply/name-locks.ts';
import type { SharedGroups } from './apply/shared-groups.ts';
import type { Drains } from './drains.ts';
import { evaluate } from './evaluate.ts';
import type { GarbageCollector } from './gc/garbage-collector.ts';
import type { PendingDeletions } from './gc/pending-deletions.ts';
import { HealthMonitor, type HealthCue } from './health-monitor.ts';
import type { Inputs, Intent } from './observe/inputs.ts';
import { derivedNames } from './observe/names.ts';
import type { Freshness, Observer } from './observe/observer.ts';
import { readAfter, taggedCaches } from './observe/snapshot.ts';
import type { Diagnostic } from './spec/diagnostics.ts';
import { isPaused, modeOf } from './spec/mode.ts';
import type { EventReporter, Trigger } from './status/event-reporter.ts';
import { conditionFor, explain, type StatusUpdate, type StatusWriter } from './status/status.ts';
import { changedBy, createdBy, isAboutBackends, type Plan } from './steps/steps.ts';
import type { SuccessorWaits } from './successor-waits.ts';

export interface Deps {
  readonly cloud: Cloud;
  readonly observer: Observer;
  readonly applier: Applier;
  readonly shared: SharedGroups;
  readonly collector: GarbageCollector;
  readonly pendingDeletions: PendingDeletions;
  readonly successorWaits: SuccessorWaits;
  readonly healthMonitor: HealthMonitor;
  readonly nameLocks: NameLocks;
  readonly drains: Drains;
  readonly status: StatusWriter;
  readonly reporter: EventReporter;
}

export interface Evaluation {
  readonly inputs: Inputs;
  readonly plan: Plan;
}

/** The reads and writes of one reconcile of one Service. */
export class ServiceRun {
  /** Set if this reconcile has looked at health, and that is worth another look. */
  nextHealthPollMs?: number;
  #hasReported = false;
  /** Whether the reads that cost a call for each balancer are still due. */
  #readsDetails: boolean;

  constructor(
    readonly deps: Deps,
    readonly ctx: Context,
    readonly trigger: Trigger,
    /** As our own writes have left it. */
    public service: Service,
    readonly log: Logger,
  ) {
    this.#readsDetails = trigger.readsDetails;
  }

  /** Also tells the drain condition which Nodes are registered. */
  async observe(freshness: Freshness, intent?: Intent): Promise<Inputs> {
    const { observer, drains } = this.deps;
    const detailMaxAgeMs = this.#readsDetails ? FRESH : freshness.detailMaxAgeMs;
    this.#readsDetails = false;
    const inputs = await observer.observe(this.ctx, this.service, { ...freshness, detailMaxAgeMs }, intent);
    if (inputs.intent !== 'delete') drains.note(keyOf(this.service), inputs.observed);
    return inputs;
  }

  async evaluate(freshness: Freshness, intent?: Intent): Promise<Evaluation> {
    const inputs = await this.observe(freshness, intent);
    return { inputs, plan: evaluate(inputs) };
  }

  /**
   * Evaluates again, from reads that came after the cause. Tags decide whose a resource is, and lists do not show
   * them, so the tags of all that the plan changes are read too.
   */
  async evaluateFresh({ plan }: Evaluation, checked: readonly string[] = []): Promise<Evaluation> {
    const { cloud } = this.deps;
    const names = without(changedBy(plan), checked);
    await Promise.all(taggedCaches(cloud).map((cache) => cache.checkTags(this.ctx, names)));
    // Anyone may have taken a name that is not derived from a UID.
    const chosen = without(createdBy(plan), derivedNames(this.service, cloud.profile.balancing));
    for (const cache of taggedCaches(cloud)) cache.invalidateTags(chosen);
    const maxAgeMs = chosen.length > 0 ? FRESH : readAfter(this.trigger.since);
    const fresh = await this.evaluate({
      maxAgeMs,
      detailMaxAgeMs: needsFreshDetails(plan) ? maxAgeMs : CACHED,
    });
    const seen = [...checked, ...names];
    return without(changedBy(fresh.plan), seen).length > 0 ? this.evaluateFresh(fresh, seen) : fresh;
  }

  /** Backends and balancers that are to go wait for others to serve, which takes a read of its own. */
  async evaluateHealth(evaluation: Evaluation): Promise<Evaluation> {
    const { observer, successorWaits } = this.deps;
    const { awaitsHealth, replacement } = evaluation.plan;
    const key = keyOf(this.service);
    if (!awaitsHealth) successorWaits.forget(key);
    if (!awaitsHealth && !replacement?.needsHealth) return evaluation;
    const isOverdue = awaitsHealth && successorWaits.isOverdue(key);
    const { observed, ...rest } = await observer.withHealth(this.ctx, evaluation.inputs);
    const inputs = { ...rest, observed: { ...observed, isOverdue } };
    return { inputs, plan: evaluate(inputs) };
  }

  apply(inputs: Inputs, plan: Plan): Promise<Result> {
    const { ctx, deps, log, trigger } = this;
    const { status, reporter, nameLocks } = deps;
    const storeState = async (entries: readonly string[]): Promise<void> => {
      this.service = await status.storeState(ctx, this.service, entries);
    };
    return nameLocks.whileLocked(namesToLock(inputs, plan), async () => {
      const needsFinalizer =
        inputs.intent === 'ensure' || (plan.steps.length > 0 && !this.service.metadata.deletionTimestamp);
      if (needsFinalizer) this.service = await status.addFinalizer(ctx, this.service);
      return reporter.reportApply(inputs, plan, trigger, () =>
        execute(ctx, { ...deps, log, causedAt: trigger.since, storeState }, keyOf(this.service), plan),
      );
    });
  }

  /** A narrower source range must land even while the cloud cannot be read. */
  async #narrowFromCache(): Promise<void> {
    const { cloud, observer } = this.deps;
    const inputs = observer.observeCached(this.service);
    const { balancing } = cloud.profile;
    if (
      modeOf(this.service, balancing) !== 'ensure' ||
      isPaused(this.service, balancing, inputs.options.paused)
    )
      return;
    const plan = evaluate(inputs);
    if (plan.steps.length > 0) await this.apply(inputs, plan);
  }

  async checkHealth(inputs: Inputs, cue: Omit<HealthCue, 'isSweepsTurn'>): Promise<Condition | undefined> {
    const { ctx, service, trigger } = this;
    const { healthMonitor } = this.deps;
    const verdict = await healthMonitor.check(
      ctx,
      { ...inputs, service },
      { ...cue, isSweepsTurn: trigger.readsDetails },
    );
    this.nextHealthPollMs = healthMonitor.nextPollMs(keyOf(service));
    return verdict;
  }

  /** Sets the status, and warns of what is new in it. */
  report(
    problems: readonly Diagnostic[],
    notices: readonly Diagnostic[] = [],
    more: Omit<StatusUpdate, 'ready'> = {},
  ): Promise<void> {
    this.deps.reporter.warnOfNew(this.service, problems, notices, this.log);
    return this.setStatus({ ready: conditionFor(problems, notices), ...more });
  }

  async setStatus(update: StatusUpdate): Promise<void> {
    const { status, reporter } = this.deps;
    this.#hasReported = true;
    await status.report(this.ctx, this.service, update);
    if (update.health) reporter.tellHealth(this.service, update.health);
  }

  async reportFailure(error: unknown): Promise<void> {
    if (this.#hasReported || this.ctx.signal.aborted || isConflict(error)) return;
    await this.#narrowFromCache().catch((failure: unknown) => this.log.debug(messageOf(failure)));
    await this.report([explain(toError(error))]);
  }
}

/**
 * A balancer keeps its settings while its successor is yet to be created. That can take many tries, and a read at
 * each would use up the rate limit that a joining Node needs.
 */
function needsFreshDetails(plan: Plan): boolean {
  const createsSuccessor = plan.replacement?.stage === 'Building' && createdBy(plan).length > 0;
  return !createsSuccessor && !plan.steps.every(isAboutBackends);
}

/** Two Services can both be about to create a balancer under a chosen name, or to adopt a retained one. */
function namesToLock({ service, observed }: Inputs, plan: Plan): string[] {
  const unannounced = service.status.loadBalancer.ingress.length === 0 ? observed.owned.balancers : [];
  return [...createdBy(plan), ...unannounced.map(({ name }) => name)];
}
