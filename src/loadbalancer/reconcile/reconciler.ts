import type { Logger } from 'pino';
import type { Context } from '../../base/context.ts';
import type { Cloud } from '../../cloud/cloud.ts';
import { CACHED, FRESH } from '../../cloud/inventory/list-cache.ts';
import { type Condition, keyOf, type LoadBalancerIngress, type Service } from '../../kube/objects.ts';
import type { Applier } from '../apply/applier.ts';
import { execute, type Report } from '../apply/execute.ts';
import type { Diagnostic } from '../diagnostics.ts';
import type { Drains } from '../drains.ts';
import type { BalancerOptions, Inputs, Observed } from '../inputs.ts';
import { type Freshness, type Observer, readAfter } from '../observe.ts';
import { derivedNames } from '../ownership/names.ts';
import { changedBy, isAboutBackends, type Plan } from '../plan/steps.ts';
import type { GarbageCollector } from '../sharing/garbage-collector.ts';
import type { SharedGroups } from '../sharing/shared-groups.ts';
import type { EventReporter, Trigger } from './event-reporter.ts';
import type { PendingDeletions } from './pending-deletions.ts';
import { conditionFor, type StatusWriter } from './status.ts';

export const FROM_CACHE: Freshness = { maxAgeMs: CACHED, detailMaxAgeMs: CACHED };

export interface Deps {
  readonly cloud: Cloud;
  readonly options: BalancerOptions;
  readonly observer: Observer;
  readonly applier: Applier;
  readonly shared: SharedGroups;
  readonly collector: GarbageCollector;
  readonly pendingDeletions: PendingDeletions;
  readonly drains: Drains;
  readonly status: StatusWriter;
  readonly reporter: EventReporter;
}

export interface Evaluation {
  readonly plan: Plan;
  readonly observed: Observed;
}

/** One reconcile of one Service, with the moves that serving and removing both make. */
export class Reconciler {
  /** Whether the condition has been written, so that a failure need not be reported again. */
  hasReported = false;

  constructor(
    readonly deps: Deps,
    readonly ctx: Context,
    readonly trigger: Trigger,
    public service: Service,
    readonly log: Logger,
  ) {}

  get key(): string {
    return keyOf(this.service);
  }

  plan(planner: (inputs: Inputs) => Plan, observed: Observed): Evaluation {
    const { cloud, options } = this.deps;
    return { plan: planner({ cloud, options, service: this.service, observed }), observed };
  }

  /** Observes everything that serving needs, and tells the drain signal what is registered. */
  async observe(freshness: Freshness): Promise<Observed> {
    const observed = await this.deps.observer.observe(this.ctx, this.service, freshness);
    this.deps.drains.note(this.key, observed);
    return observed;
  }

  /**
   * Makes a plan from the cache again, from reads that came after its cause. Tags decide whose a resource is,
   * and lists do not show them, so it goes on until it has checked those of all that the plan changes.
   */
  async replanFresh(
    cached: Evaluation,
    evaluate: (freshness: Freshness) => Promise<Evaluation>,
  ): Promise<Evaluation> {
    const checked = new Set<string>();
    const unchecked = ({ plan }: Evaluation): string[] =>
      changedBy(plan).filter((name) => !checked.has(name));
    let latest = cached;
    do {
      const names = unchecked(latest);
      await this.#checkTags(names);
      for (const name of names) checked.add(name);
      latest = await evaluate(this.#freshnessFor(latest.plan));
    } while (unchecked(latest).length > 0);
    return latest;
  }

  async #checkTags(names: readonly string[]): Promise<void> {
    const { balancers, network } = this.deps.cloud.inventory;
    const listings = [balancers.listing, ...(network ? [network.listing, network.targetGroups] : [])];
    await Promise.all(listings.map((listing) => listing.checkTags(this.ctx, names)));
  }

  #freshnessFor({ steps }: Plan): Freshness {
    const { inventory, profile } = this.deps.cloud;
    // Anyone may have taken a name that is not derived from a UID.
    const derived = derivedNames(this.service, profile.balancing);
    const chosen = steps.flatMap(({ action }) => {
      const isCreation = action.kind === 'create-balancer' || action.kind === 'create-network-balancer';
      return isCreation && !derived.includes(action.spec.name) ? action.spec.name : [];
    });
    for (const listing of [inventory.balancers.listing, inventory.network?.listing])
      listing?.invalidateTags(chosen);
    const maxAgeMs = chosen.length > 0 ? FRESH : readAfter(this.trigger.since);
    return { maxAgeMs, detailMaxAgeMs: steps.every(isAboutBackends) ? CACHED : maxAgeMs };
  }

  execute(plan: Plan): Promise<Report> {
    const { ctx, deps, log, trigger } = this;
    const storeState = async (entries: readonly string[]): Promise<void> => {
      this.service = await deps.status.storeState(ctx, this.service, entries);
    };
    return execute(ctx, { ...deps, log, causedAt: trigger.since, storeState }, this.key, plan);
  }

  /** Without `ingress`, the addresses in the status stay. */
  report(
    problems: readonly Diagnostic[],
    notices: readonly Diagnostic[] = [],
    ingress?: readonly LoadBalancerIngress[],
  ): Promise<void> {
    this.deps.reporter.found(this.service, problems, notices, this.log);
    return this.show(conditionFor(problems, notices), ingress);
  }

  /** Sets the condition, with no warning. */
  show(condition: Condition, ingress?: readonly LoadBalancerIngress[]): Promise<void> {
    this.hasReported = true;
    return this.deps.status.report(this.ctx, this.service, condition, ingress);
  }
}
