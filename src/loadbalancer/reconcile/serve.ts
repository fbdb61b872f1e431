import { mention } from '../../base/lists.ts';
import { hasCode, POSTPONED } from '../../cloud/calls/cloud-error.ts';
import { CACHED, FRESH } from '../../cloud/inventory/listing.ts';
import type { Outcome } from '../../kube/work-queue.ts';
import type { Report } from '../apply/execute.ts';
import type { Finding } from '../findings.ts';
import type { Freshness } from '../observe.ts';
import { planService } from '../plan/plan.ts';
import { addsBackends, isAboutBackends } from '../plan/steps.ts';
import { explain } from './status.ts';
import { FROM_CACHE, type Look, type Turn } from './turn.ts';

const LOOK_AGAIN_MS = 2000;
/** The same for all, so that postponed Services return together and share their reads. */
const POSTPONE_MS = 15_000;
const PROVISIONING: Finding = {
  reason: 'Provisioning',
  message: 'The cloud has not given the balancer its address yet.',
};

/** Observe, plan, apply, and report what a second look shows. */
export async function serve(turn: Turn): Promise<Outcome> {
  const { status, narrator, blockade, collector } = turn.parts;
  const look = async (freshness: Freshness): Promise<Look> =>
    turn.plan(planService, await turn.observe(freshness));
  turn.service = await status.hold(turn.ctx, turn.service);

  const cached = await look({
    maxAgeMs: CACHED,
    detailMaxAgeMs: turn.occasion.readsDetails ? FRESH : CACHED,
  });
  const before = isHarmless(cached) ? cached : await turn.confirm(cached, look);
  const { steps } = before.plan;
  const report = await narrator.telling(turn.service, steps, turn.occasion, () => turn.execute(before.plan));
  const { wait, warnings } = await blockade.judge(turn.ctx, report.blocked);
  if (warnings.length > 0 || steps.some(({ action }) => 'groupIds' in action)) void collector.collect();

  const { plan, observed } = steps.length > 0 ? await look(FROM_CACHE) : before;
  const failures = [...report.failures, ...observed.failures];
  const isWaiting = plan.ingress === undefined && failures.length === 0;
  // A balancer that cannot carry traffic yet is not announced.
  const isPremature = report.isBroken && turn.service.status.loadBalancer.ingress.length === 0;
  await turn.report(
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
function isHarmless({ plan: { steps, problems, ingress }, observed: { failures } }: Look): boolean {
  return steps.every(addsBackends) && problems.length + failures.length === 0 && ingress !== undefined;
}

function rejections({ rejected }: Report): Finding[] {
  const [first] = rejected;
  if (!first) return [];
  const ids = mention(rejected.map(({ item }) => item));
  return [
    {
      reason: 'NodesLeftOut',
      message: `The cloud would not register ${ids}: ${explain(first.error).message}`,
    },
  ];
}
