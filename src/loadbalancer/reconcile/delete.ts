import { messageOf } from '../../base/errors.ts';
import type { Outcome } from '../../kube/work-queue.ts';
import { isFirstDenial } from '../capabilities.ts';
import { isOthers } from '../mode.ts';
import { type Freshness, unsureForMs } from '../observe.ts';
import { entriesInStatus, ofKind, PREFIX } from '../ownership/state-codec.ts';
import { planService } from '../plan/plan.ts';
import { planRemoval } from '../plan/removal.ts';
import { RETAINED } from '../plan/retention.ts';
import type { Verdict } from './pending-deletions.ts';
import { type Evaluation, FROM_CACHE, type Reconciler } from './reconciler.ts';
import { conditionFor, explain, isWait, readyConditionOf } from './status.ts';

const BUSY_RETRY_MS = 3000;

/** Deletes or retains what the Service owns, and only then lets it go. */
export async function ensureDeleted(reconciler: Reconciler): Promise<Outcome> {
  const { ctx, service } = reconciler;
  const { cloud, observer, status, reporter, pendingDeletions, collector } = reconciler.deps;
  const evaluate = async ({ maxAgeMs }: Freshness): Promise<Evaluation> =>
    reconciler.plan(planRemoval, await observer.observeOwned(ctx, service, maxAgeMs));

  const { plan, observed } = await reconciler.replanFresh(await evaluate(FROM_CACHE), evaluate);
  const isRetaining = plan.ruleClaims.balancerNames.length > 0;
  if (observed.owned.balancers.length > 0 && !isRetaining)
    reporter.events.normal(service, 'DeletingLoadBalancer', 'Deleting load balancer');
  const report = await reconciler.execute(plan);
  if (report.failures.some((error) => isFirstDenial(error, observed))) return { retryAfterMs: 0 };
  // A balancer that cannot be deleted still carries traffic.
  if (report.isBroken && !isRetaining) await keepBackendsCurrent(reconciler);
  const failure = report.failures.find((error) => !isWait(error));
  if (failure) throw failure;
  if (report.failures.length > 0) {
    await reconciler.show(conditionFor(report.failures.map(explain), []));
    return { retryAfterMs: BUSY_RETRY_MS };
  }

  const { wait = waitForLateWrites(reconciler), warnings } = await pendingDeletions.judge(
    ctx,
    report.blocked,
  );
  for (const { reason, message } of warnings) reporter.events.warning(service, reason, message);
  if (wait) {
    await reconciler.show(conditionFor([wait], []));
    return wait;
  }

  await collector.collect();
  const isOurs = !isOthers(service, cloud.profile.balancing);
  await status.removeFinalizer(ctx, reconciler.service, isOurs);
  for (const { reason, message } of plan.notices)
    reporter.events[reason === RETAINED ? 'normal' : 'warning'](service, reason, message);
  if (isOurs && !isRetaining) reporter.events.normal(service, 'DeletedLoadBalancer', 'Deleted load balancer');
  return undefined;
}

/** The failure of the deletion is the one to report, so this one's is only logged. */
async function keepBackendsCurrent(reconciler: Reconciler): Promise<void> {
  try {
    const { plan } = reconciler.plan(
      (inputs) => planService(inputs, true),
      await reconciler.observe(FROM_CACHE),
    );
    if (plan.steps.length > 0) await reconciler.execute(plan);
  } catch (error) {
    reconciler.log.debug(messageOf(error));
  }
}

/** A Service that never got an address may own something that reads do not show yet. */
function waitForLateWrites({ deps: { cloud }, service }: Reconciler): Verdict['wait'] {
  const retryAfterMs = unsureForMs(cloud);
  // The API server clears the addresses of a Service that is no longer of type LoadBalancer.
  const hadNoAddress =
    service.status.loadBalancer.ingress.length === 0 && readyConditionOf(service)?.status !== 'True';
  // The garbage collector finds a late target group by its tags. Without them, only the Service's state names it.
  const namesTargetGroups = ofKind(entriesInStatus(service), PREFIX.targetGroup).length > 0;
  if (
    retryAfterMs === 0 ||
    !(hadNoAddress || namesTargetGroups) ||
    isOthers(service, cloud.profile.balancing)
  )
    return undefined;
  return {
    reason: 'Deleting',
    message: 'Waiting a few seconds for the cloud to show any late write.',
    retryAfterMs,
  };
}
