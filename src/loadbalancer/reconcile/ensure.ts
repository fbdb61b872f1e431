import { formatList, without } from '../../base/lists.ts';
import { hasCode, POSTPONED } from '../../cloud/calls/cloud-error.ts';
import { CACHED, FRESH } from '../../cloud/inventory/list-cache.ts';
import type { Outcome } from '../../kube/work-queue.ts';
import type { Report } from '../apply/execute.ts';
import { isFirstDenial } from '../capabilities.ts';
import { type Diagnostic, PROVISIONING } from '../diagnostics.ts';
import type { Freshness } from '../observe.ts';
import { planService } from '../plan/plan.ts';
import { addsBackends, isAboutBackends } from '../plan/steps.ts';
import { type Evaluation, FROM_CACHE, type Reconciler } from './reconciler.ts';
import { explain, isWait, readyConditionOf } from './status.ts';

const LOOK_AGAIN_MS = 2000;
/** The same for all, so that postponed Services return together and share their reads. */
const POSTPONE_MS = 15_000;
const NO_ADDRESS_YET: Diagnostic = {
  reason: PROVISIONING,
  isWait: true,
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
  if (report.failures.some((error) => isFirstDenial(error, before.observed))) return { retryAfterMs: 0 };
  const { wait, warnings } = await pendingDeletions.judge(reconciler.ctx, report.blocked);
  if (warnings.length > 0 || steps.some(({ action }) => 'groupIds' in action)) void collector.collect();

  const { plan, observed } = steps.length > 0 ? await evaluate(FROM_CACHE) : before;
  const failures = [...report.failures, ...observed.failures];
  const isWaiting = plan.ingress === undefined && failures.length === 0;
  // A balancer that cannot carry traffic yet is not announced.
  const isPremature = report.isBroken && reconciler.service.status.loadBalancer.ingress.length === 0;
  // A balancer that carries traffic stays ready while a call only waits.
  const isServing =
    Boolean(plan.ingress?.length) && !isPremature && readyConditionOf(reconciler.service)?.status !== 'False';
  const waits = isServing ? failures.filter(isWait) : [];
  const [delays, errors] = [
    without(failures.filter(isWait), waits),
    failures.filter((error) => !isWait(error)),
  ];
  await reconciler.report(
    [
      ...errors.map(explain),
      ...plan.problems,
      ...delays.map(explain),
      ...(isWaiting ? [NO_ADDRESS_YET] : []),
    ],
    [...waits.map(explain), ...plan.notices, ...rejections(report), ...warnings],
    isPremature ? undefined : plan.ingress,
  );

  if (hasCode(failures[0], POSTPONED)) return { retryAfterMs: POSTPONE_MS };
  const failure = failures.find((error) => !isWait(error));
  if (failure) throw failure;
  const isUnfinished =
    failures.length > 0 ||
    plan.problems.some((problem) => problem.isWait) ||
    (steps.length > 0 && !plan.steps.every(isAboutBackends));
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
