import type { Outcome } from '../kube/work-queue.ts';
import { evaluate } from './evaluate.ts';
import { FROM_CACHE } from './observe/observer.ts';
import { AWAITING_SUCCESSOR } from './plan/backends.ts';
import { LOOK_AGAIN_MS, report } from './report.ts';
import type { Evaluation, ServiceRun } from './service-run.ts';
import { isWait } from './status/status.ts';
import { addsBackends } from './steps/steps.ts';

/** Brings one Service's cloud resources and status in line with it. No failure goes unexplained. */
export async function reconcile(run: ServiceRun): Promise<Outcome> {
  try {
    const cached = await run.observe(FROM_CACHE);
    const planned = { inputs: cached, plan: evaluate(cached) };
    const fresh = needsFreshRead(planned) ? await run.evaluateFresh(planned) : planned;
    const { inputs, plan } = await run.evaluateHealth(fresh);
    const result = await run.apply(inputs, plan);
    return await report(run, { inputs, plan }, result);
  } catch (error) {
    await run.reportFailure(error);
    if (isWait(error)) return { retryAfterMs: LOOK_AGAIN_MS };
    throw error;
  }
}

/** A plan from the cache may add backends. Anything more, and any complaint, needs a newer read. */
function needsFreshRead({ inputs: { intent, observed }, plan }: Evaluation): boolean {
  if (intent !== 'ensure') return intent === 'delete';
  const isAboutSubnets = plan.notices.some(
    ({ reason, settings }) =>
      reason === 'NodesUnreachable' || (reason === AWAITING_SUCCESSOR && settings?.includes('subnets')),
  );
  const hasComplaints =
    plan.problems.length + observed.failures.length > 0 || plan.ingress === undefined || isAboutSubnets;
  const mayMoveAddress =
    plan.replacement !== undefined && (plan.replacement.isPending || !plan.replacement.since);
  return hasComplaints || mayMoveAddress || observed.isIncomplete || !plan.steps.every(addsBackends);
}
