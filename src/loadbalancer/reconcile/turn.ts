import type { Logger } from 'pino';
import type { Context } from '../../base/context.ts';
import type { Cloud } from '../../cloud/cloud.ts';
import { CACHED, FRESH } from '../../cloud/inventory/listing.ts';
import { type Condition, keyOf, type LoadBalancerIngress, type Service } from '../../kube/objects.ts';
import type { Applier } from '../apply/applier.ts';
import { execute, type Report } from '../apply/execute.ts';
import type { Drains } from '../drains.ts';
import type { Finding } from '../findings.ts';
import type { BalancerOptions, Inputs, Observed } from '../inputs.ts';
import { type Freshness, type Observer, readAfter } from '../observe.ts';
import { derivedNames } from '../ownership/names.ts';
import { changedBy, isAboutBackends, type Plan } from '../plan/steps.ts';
import type { Collector } from '../sharing/collector.ts';
import type { SharedGroups } from '../sharing/shared-groups.ts';
import type { Blockade } from './blockade.ts';
import type { Narrator, Occasion } from './narrator.ts';
import { conditionFor, type StatusWriter } from './status.ts';

export const FROM_CACHE: Freshness = { maxAgeMs: CACHED, detailMaxAgeMs: CACHED };

export interface Parts {
  readonly cloud: Cloud;
  readonly options: BalancerOptions;
  readonly observer: Observer;
  readonly applier: Applier;
  readonly shared: SharedGroups;
  readonly collector: Collector;
  readonly blockade: Blockade;
  readonly drains: Drains;
  readonly status: StatusWriter;
  readonly narrator: Narrator;
}

export interface Look {
  readonly plan: Plan;
  readonly observed: Observed;
}

/** One reconcile of one Service, with the moves that serving and removing both make. */
export class Turn {
  /** Whether the condition has been written, so that a failure need not be reported again. */
  hasReported = false;

  constructor(
    readonly parts: Parts,
    readonly ctx: Context,
    readonly occasion: Occasion,
    public service: Service,
    readonly log: Logger,
  ) {}

  get key(): string {
    return keyOf(this.service);
  }

  plan(planner: (inputs: Inputs) => Plan, observed: Observed): Look {
    const { cloud: site, options } = this.parts;
    return { plan: planner({ site, options, service: this.service, observed }), observed };
  }

  /** Observes everything that serving needs, and tells the drain signal what is registered. */
  async observe(freshness: Freshness): Promise<Observed> {
    const observed = await this.parts.observer.observe(this.ctx, this.service, freshness);
    this.parts.drains.note(this.key, observed);
    return observed;
  }

  /**
   * Makes a plan from the cache again, from reads that came after its cause. Tags decide whose a resource is,
   * and lists do not show them, so it goes on until it has checked those of all that the plan changes.
   */
  async confirm(cached: Look, look: (freshness: Freshness) => Promise<Look>): Promise<Look> {
    const checked = new Set<string>();
    const unchecked = ({ plan }: Look): string[] => changedBy(plan).filter((name) => !checked.has(name));
    let latest = cached;
    do {
      const names = unchecked(latest);
      await this.#checkTags(names);
      for (const name of names) checked.add(name);
      latest = await look(this.#freshnessFor(latest.plan));
    } while (unchecked(latest).length > 0);
    return latest;
  }

  async #checkTags(names: readonly string[]): Promise<void> {
    const { balancers, network } = this.parts.cloud.inventory;
    const listings = [balancers.listing, ...(network ? [network.listing, network.targetGroups] : [])];
    await Promise.all(listings.map((listing) => listing.checkTags(this.ctx, names)));
  }

  #freshnessFor({ steps }: Plan): Freshness {
    const { inventory, profile } = this.parts.cloud;
    // Anyone may have taken a name that is not derived from a UID.
    const derived = derivedNames(this.service, profile.balancing);
    const chosen = steps.flatMap(({ action }) => {
      const isCreation = action.kind === 'create-balancer' || action.kind === 'create-network-balancer';
      return isCreation && !derived.includes(action.spec.name) ? action.spec.name : [];
    });
    for (const listing of [inventory.balancers.listing, inventory.network?.listing])
      listing?.doubtTags(chosen);
    const maxAgeMs = chosen.length > 0 ? FRESH : readAfter(this.occasion.since);
    return { maxAgeMs, detailMaxAgeMs: steps.every(isAboutBackends) ? CACHED : maxAgeMs };
  }

  execute(plan: Plan): Promise<Report> {
    return execute(this.ctx, { ...this.parts, log: this.log, causedAt: this.occasion.since }, this.key, plan);
  }

  /** Without `ingress`, the addresses in the status stay. */
  report(
    problems: readonly Finding[],
    notices: readonly Finding[] = [],
    ingress?: readonly LoadBalancerIngress[],
  ): Promise<void> {
    this.parts.narrator.found(this.service, problems, notices, this.log);
    return this.show(conditionFor(problems, notices), ingress);
  }

  /** Sets the condition, with no warning. */
  show(condition: Condition, ingress?: readonly LoadBalancerIngress[]): Promise<void> {
    this.hasReported = true;
    return this.parts.status.report(this.ctx, this.service, condition, ingress);
  }
}
