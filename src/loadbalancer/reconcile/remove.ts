import { messageOf } from '../../base/errors.ts';
import type { Outcome } from '../../kube/work-queue.ts';
import { isOthers } from '../duty.ts';
import { estateListings, type Freshness } from '../observe.ts';
import { planService } from '../plan/plan.ts';
import { planRemoval } from '../plan/removal.ts';
import type { Verdict } from './blockade.ts';
import { conditionFor, readyConditionOf } from './status.ts';
import { FROM_CACHE, type Look, type Turn } from './turn.ts';

/** Deletes or retains what the Service owns, and only then lets it go. */
export async function remove(turn: Turn): Promise<Outcome> {
  const { ctx, service } = turn;
  const { cloud, observer, status, narrator, blockade, collector } = turn.parts;
  const look = async ({ maxAgeMs }: Freshness): Promise<Look> =>
    turn.plan(planRemoval, await observer.observeOwned(ctx, service, maxAgeMs));

  const { plan, observed } = await turn.confirm(await look(FROM_CACHE), look);
  const isRetaining = plan.stake.balancerNames.length > 0;
  if (observed.owned.balancers.length > 0 && !isRetaining)
    narrator.events.normal(service, 'DeletingLoadBalancer', 'Deleting load balancer');
  const report = await turn.execute(plan);
  // A balancer that cannot be deleted still carries traffic.
  if (report.isBroken && !isRetaining) await keepBackendsCurrent(turn);
  if (report.failures[0]) throw report.failures[0];

  const { wait = waitForLateWrites(turn), warnings } = await blockade.judge(ctx, report.blocked);
  for (const { reason, message } of warnings) narrator.events.warning(service, reason, message);
  if (wait) {
    await turn.show(conditionFor([wait], []));
    return wait;
  }

  await collector.collect();
  const isOurs = !isOthers(service, cloud.profile.balancing);
  await status.release(ctx, service, isOurs);
  for (const { reason, message } of plan.notices) narrator.events.normal(service, reason, message);
  if (isOurs && !isRetaining) narrator.events.normal(service, 'DeletedLoadBalancer', 'Deleted load balancer');
  return undefined;
}

/** The failure of the deletion is the one to report, so this one's is only logged. */
async function keepBackendsCurrent(turn: Turn): Promise<void> {
  try {
    const { plan } = turn.plan((inputs) => planService(inputs, true), await turn.observe(FROM_CACHE));
    if (plan.steps.length > 0) await turn.execute(plan);
  } catch (error) {
    turn.log.debug(messageOf(error));
  }
}

/** A Service that never got an address may own something that reads do not show yet. */
function waitForLateWrites({ parts: { cloud }, service }: Turn): Verdict['wait'] {
  const retryAfterMs = Math.max(...estateListings(cloud).map(({ unsureForMs }) => unsureForMs));
  // The API server clears the addresses of a Service that is no longer of type LoadBalancer.
  const hadNoAddress =
    service.status.loadBalancer.ingress.length === 0 && readyConditionOf(service)?.status !== 'True';
  if (retryAfterMs === 0 || !hadNoAddress || isOthers(service, cloud.profile.balancing)) return undefined;
  return {
    reason: 'Deleting',
    message: 'Waiting a few seconds for the cloud to show any late write.',
    retryAfterMs,
  };
}
