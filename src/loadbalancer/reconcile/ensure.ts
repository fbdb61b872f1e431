import { formatList } from '../../base/lists.ts';
import { hasCode, POSTPONED } from '../../cloud/calls/cloud-error.ts';
import { CACHED, FRESH } from '../../cloud/inventory/list-cache.ts';
import type { Outcome } from '../../kube/work-queue.ts';
import type { Report } from '../apply/execute.ts';
import type { Diagnostic } from '../diagnostics.ts';
import type { Freshness } from '../observe.ts';
import { planService } from '../plan/plan.ts';
import { addsBackends, isAboutBackends } from '../plan/steps.ts';
import { type Evaluation, FROM_CACHE, type Reconciler } from './reconciler.ts';
import { explain } from './status.ts';

const LOOK_AGAIN_MS = 2000;
/** The same for all, so that postponed Services return together and share their reads. */
const POSTPONE_MS = 15_000;
const PROVISIONING: Diagnostic = {
  reason: 'Provisioning',
  message: 'The cloud has not given the balancer its address yet.',
};

/** Observe, plan, apply, and report what a second look shows. */
export async function ensure(reconciler: Reconciler): Promise<Outcome> {
  const { status, reporter, pendingDeletions, collector } = reconciler.deps;
  const evaluate = async (freshness: Freshness): Promise<Evaluation> =>
    reconciler.plan(planService, await reconciler.observe(freshness));
  reconciler.service = await status.addFinalizer(reconciler.ctx, reconciler.service);

  const cached = await evaluate({
    maxAgeMs: CACHED,
    detailMaxAgeMs: reconciler.trigger.readsDetails ? FRESH : CACHED,
  });
  const before = isHarmless(cached) ? cached : await reconciler.replanFresh(cached, evaluate);
  const { steps } = before.plan;
  const report = await reporter.reportingApply(reconciler.service, steps, reconciler.trigger, () =>
    reconciler.execute(before.plan),
  );
  const { wait, warnings } = await pendingDeletions.judge(reconciler.ctx, report.blocked);
  if (warnings.length > 0 || steps.some(({ action }) => 'groupIds' in action)) void collector.collect();

  const { plan, observed } = steps.length > 0 ? await evaluate(FROM_CACHE) : before;
  const failures = [...report.failures, ...observed.failures];
  const isWaiting = plan.ingress === undefined && failures.length === 0;
  // A balancer that cannot carry traffic yet is not announced.
  const isPremature = report.isBroken && reconciler.service.status.loadBalancer.ingress.length === 0;
  await reconciler.report(
    [...failures.map(explain), ...plan.problems, ...(isWaiting ? [PROVISIONING] : [])],
    [...plan.notices, ...rejections(report), ...warnings],
    isPremature ? undefined : plan.ingress,
  );

  if (hasCode(failures[0], POSTPONED)) return { retryAfterMs: POSTPONE_MS };
  if (failures[0]) throw failures[0];
  const isUnfinished = steps.length > 0 && !plan.steps.every(isAboutBackends);
  return wait ?? (isWaiting || isUnfinished ? { retryAfterMs: LOOK_AGAIN_MS } : undefined);
}

/** A plan from the cache may add backends. Anything more, and any complaint, needs a newer read. */
function isHarmless({ plan: { steps, problems, ingress }, observed: { failures } }: Evaluation): boolean {
  return steps.every(addsBackends) && problems.length + failures.length === 0 && ingress !== undefined;
}

function rejections({ rejected }: Report): Diagnostic[] {
  const [first] = rejected;
  if (!first) return [];
  const ids = formatList(rejected.map(({ item }) => item));
  return [
    {
      reason: 'NodesLeftOut',
      message: `The cloud would not register ${ids}: ${explain(first.error).message}`,
    },
  ];
}
