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
import { addsBackends, isAboutBackends, nameIn, type Plan } from '../plan/steps.ts';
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

  /** The reads that a plan made from the cache must be made again from: those that came after its cause. */
  async freshnessFor({ steps }: Plan): Promise<Freshness> {
    const { inventory, profile } = this.parts.cloud;
    const { balancers, network } = inventory;
    // Tags decide whose a resource is, and lists do not show them.
    const touched = steps.filter((step) => !addsBackends(step)).flatMap(({ action }) => nameIn(action) ?? []);
    await Promise.all(
      [balancers.listing, network?.listing, network?.targetGroups].map(async (listing) =>
        listing?.checkTags(this.ctx, touched),
      ),
    );
    // Anyone may have taken a name that is not derived from a UID.
    const derived = derivedNames(this.service, profile.balancing);
    const chosen = steps.flatMap(({ action }) => {
      const isCreation = action.kind === 'create-balancer' || action.kind === 'create-network-balancer';
      return isCreation && !derived.includes(action.spec.name) ? action.spec.name : [];
    });
    for (const listing of [balancers.listing, network?.listing]) listing?.doubtTags(chosen);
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
