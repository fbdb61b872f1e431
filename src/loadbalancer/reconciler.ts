import type { Logger } from 'pino';
import type { Context } from '../base/context.ts';
import { toError } from '../base/errors.ts';
import { mention } from '../base/lists.ts';
import type { Cloud } from '../cloud/cloud.ts';
import { CACHED, FRESH } from '../cloud/inventory/listing.ts';
import { isConflict } from '../kube/errors.ts';
import { keyOf, type LoadBalancerIngress, type Service } from '../kube/objects.ts';
import type { Outcome } from '../kube/work-queue.ts';
import type { Applier } from './apply/applier.ts';
import { execute, type Report } from './apply/execute.ts';
import type { Blockade, Verdict } from './blockade.ts';
import { type Duty, isOthers } from './duty.ts';
import type { Finding } from './findings.ts';
import type { BalancerOptions, Observed } from './inputs.ts';
import type { Narrator, Occasion } from './narrator.ts';
import { estateListings, type Observer } from './observe.ts';
import { derivedNames } from './ownership/names.ts';
import { type Plan, planService } from './plan/plan.ts';
import { planRemoval } from './plan/removal.ts';
import { isAboutBackends } from './plan/steps.ts';
import type { Collector } from './sharing/collector.ts';
import type { SharedGroups } from './sharing/shared-groups.ts';
import { conditionFor, explain, type StatusWriter } from './status.ts';

/** However long a Service waited in the queue, no write rests on a read older than this. */
const MAX_READ_AGE_MS = 10_000;
const PROVISIONING_RETRY_MS = 2000;
const PROVISIONING: Finding = {
  reason: 'Provisioning',
  message: 'The cloud has not given the balancer its address yet.',
};

export interface Parts {
  readonly cloud: Cloud;
  readonly options: BalancerOptions;
  readonly observer: Observer;
  readonly applier: Applier;
  readonly shared: SharedGroups;
  readonly collector: Collector;
  readonly blockade: Blockade;
  readonly status: StatusWriter;
  readonly narrator: Narrator;
}

export interface Turn extends Occasion {
  readonly ctx: Context;
  readonly log: Logger;
  /** Whether it is this Service's turn for the reads that cost a call for each balancer. */
  readonly readsDetails: boolean;
}

interface Look {
  readonly plan: Plan;
  readonly observed: Observed;
}

/** One reconcile of one Service: observe, plan, apply, report. */
export class Reconciler {
  constructor(private readonly parts: Parts) {}

  async reconcile(turn: Turn, service: Service, duty: Exclude<Duty, 'none'>): Promise<Outcome> {
    const { observer, status } = this.parts;
    const ownsNone = async (): Promise<boolean> =>
      (await observer.observeOwned(turn.ctx, service, CACHED)).owned.balancers.length === 0;
    try {
      if (duty === 'remove' || (duty === 'yield' && (await ownsNone())))
        return await this.#remove(turn, service);
      return await this.#serve(turn, await status.hold(turn.ctx, service));
    } catch (error) {
      if (turn.ctx.signal.aborted || isConflict(error)) throw error;
      const reported = error instanceof Reported;
      if (!reported) await this.#report(turn, service, [explain(toError(error))], []);
      throw reported ? error.cause : error;
    }
  }

  async #serve(turn: Turn, service: Service): Promise<Outcome> {
    const { observer, narrator, blockade, collector } = this.parts;
    const look = async (maxAgeMs: number, detailMaxAgeMs = CACHED): Promise<Look> =>
      this.#plan(
        planService,
        service,
        await observer.observe(turn.ctx, service, { maxAgeMs, detailMaxAgeMs }),
      );

    const first = await look(CACHED, turn.readsDetails ? FRESH : CACHED);
    const before = isHarmless(first.plan) ? first : await this.#confirmed(turn, service, first, look);
    const { steps } = before.plan;
    const startedAt = performance.now();
    narrator.beginning(service, steps, turn);
    const report = await this.#execute(turn, service, before.plan);
    narrator.applied(service, steps, report, turn, startedAt);
    const { wait, warnings } = await blockade.judge(turn.ctx, report.blocked);
    if (steps.some(({ action }) => 'groupIds' in action) || warnings.length > 0) void collector.collect();

    const { plan, observed } = steps.length > 0 ? await look(CACHED) : before;
    const failures = [...report.failures, ...observed.failures];
    const isWaiting = plan.ingress === undefined && failures.length === 0;
    const problems = [...failures.map(explain), ...plan.problems, ...(isWaiting ? [PROVISIONING] : [])];
    // A balancer that cannot carry traffic yet is not announced.
    const ingress =
      report.isBroken && service.status.loadBalancer.ingress.length === 0 ? undefined : plan.ingress;
    await this.#report(
      turn,
      service,
      problems,
      [...plan.notices, ...rejections(report), ...warnings],
      ingress,
    );

    if (failures[0]) throw new Reported(failures[0]);
    if (wait) return wait;
    const isUnfinished = steps.length > 0 && !plan.steps.every(isAboutBackends);
    return isWaiting || isUnfinished ? { retryAfterMs: PROVISIONING_RETRY_MS } : undefined;
  }

  async #remove(turn: Turn, service: Service): Promise<Outcome> {
    const { cloud, observer, status, narrator, blockade, collector } = this.parts;
    const look = async (maxAgeMs: number): Promise<Look> =>
      this.#plan(planRemoval, service, await observer.observeOwned(turn.ctx, service, maxAgeMs));

    const { plan, observed } = await this.#confirmed(turn, service, await look(CACHED), look);
    if (observed.owned.balancers.length > 0)
      narrator.events.normal(service, 'DeletingLoadBalancer', 'Deleting load balancer');
    const report = await this.#execute(turn, service, plan);
    if (report.isBroken) await this.#keepBackendsCurrent(turn, service);
    if (report.failures[0]) throw report.failures[0];

    const { wait = this.#waitForLateWrites(service), warnings } = await blockade.judge(
      turn.ctx,
      report.blocked,
    );
    for (const { reason, message } of warnings) narrator.events.warning(service, reason, message);
    if (wait) {
      await status.report(turn.ctx, service, conditionFor([wait], []));
      return wait;
    }
    await collector.collect();
    const isOurs = !isOthers(service, cloud.profile.balancing);
    await status.release(turn.ctx, service, isOurs);
    if (isOurs) narrator.events.normal(service, 'DeletedLoadBalancer', 'Deleted load balancer');
    return undefined;
  }

  /** A balancer that cannot be deleted still carries traffic. */
  async #keepBackendsCurrent(turn: Turn, service: Service): Promise<void> {
    const observed = await this.parts.observer.observe(turn.ctx, service, {
      maxAgeMs: CACHED,
      detailMaxAgeMs: CACHED,
    });
    await this.#execute(
      turn,
      service,
      this.#plan((inputs) => planService(inputs, true), service, observed).plan,
    );
  }

  #plan(planner: typeof planService, service: Service, observed: Observed): Look {
    return {
      plan: planner({ site: this.parts.cloud, options: this.parts.options, service, observed }),
      observed,
    };
  }

  #execute({ ctx, log }: Turn, service: Service, plan: Plan): Promise<Report> {
    return execute(ctx, { ...this.parts, log }, keyOf(service), plan);
  }

  /** Plans again, from a read that came after the cause of this turn. */
  async #confirmed(
    turn: Turn,
    service: Service,
    first: Look,
    look: (maxAgeMs: number, detailMaxAgeMs: number) => Promise<Look>,
  ): Promise<Look> {
    const { cloud } = this.parts;
    const { steps } = first.plan;
    // Tags decide whose a balancer is, and anyone may have taken a name that is not derived from a UID.
    const derived = derivedNames(service, cloud.profile.balancing);
    const atStake = steps.flatMap(({ action }) => {
      if (action.kind === 'delete-balancer') return action.name;
      if (action.kind === 'delete-network-balancer') return action.balancer.name;
      return 'spec' in action && 'scheme' in action.spec && !derived.includes(action.spec.name)
        ? action.spec.name
        : [];
    });
    cloud.inventory.balancers.listing.doubtTags(atStake);
    cloud.inventory.network?.listing.doubtTags(atStake);
    const maxAgeMs = atStake.length > 0 ? FRESH : Math.min(MAX_READ_AGE_MS, performance.now() - turn.since);
    return look(maxAgeMs, steps.every(isAboutBackends) ? CACHED : maxAgeMs);
  }

  /** A Service that never got an address may own something that reads do not show yet. */
  #waitForLateWrites(service: Service): Verdict['wait'] {
    const { cloud } = this.parts;
    const retryAfterMs = Math.max(...estateListings(cloud).map(({ unsureForMs }) => unsureForMs));
    const wasInTheMaking =
      service.status.loadBalancer.ingress.length === 0 && !isOthers(service, cloud.profile.balancing);
    if (retryAfterMs === 0 || !wasInTheMaking || service.spec.type !== 'LoadBalancer') return undefined;
    return {
      reason: 'Deleting',
      message: 'Waiting a few seconds for the cloud to show any late write.',
      retryAfterMs,
    };
  }

  async #report(
    { ctx, log }: Turn,
    service: Service,
    problems: readonly Finding[],
    notices: readonly Finding[],
    ingress?: readonly LoadBalancerIngress[],
  ): Promise<void> {
    this.parts.narrator.found(service, problems, notices, log);
    await this.parts.status.report(ctx, service, conditionFor(problems, notices), ingress);
  }
}

/** A failure that the Service's condition shows already. */
class Reported extends Error {
  constructor(cause: Error) {
    super(cause.message, { cause });
  }
}

/** A plan from the cache may add backends. Anything more, and any complaint, needs a newer read. */
function isHarmless({ steps, problems, ingress }: Plan): boolean {
  return (
    steps.every(({ action }) => action.kind.startsWith('register')) &&
    problems.length === 0 &&
    ingress !== undefined
  );
}

function rejections({ rejected }: Report): Finding[] {
  const [first] = rejected;
  if (!first) return [];
  const ids = mention(rejected.map(({ item }) => item));
  return [{ reason: 'NodesLeftOut', message: `The cloud would not register ${ids}: ${first.error.message}` }];
}
