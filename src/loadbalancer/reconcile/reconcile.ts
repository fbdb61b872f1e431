import { toError } from '../../base/errors.ts';
import { CACHED, FRESH } from '../../cloud/inventory/list-cache.ts';
import { isConflict } from '../../kube/errors.ts';
import type { Outcome } from '../../kube/work-queue.ts';
import { isPaused, type Mode } from '../mode.ts';
import { NO_CLAIMS } from '../plan/removal.ts';
import { ensureDeleted } from './delete.ts';
import { ensure } from './ensure.ts';
import type { Reconciler } from './reconciler.ts';
import { explain, READY } from './status.ts';

/** Brings one Service's cloud resources and status in line with it. No failure goes unexplained. */
export async function reconcile(reconciler: Reconciler, mode: Exclude<Mode, 'none'>): Promise<Outcome> {
  const { cloud, options, observer } = reconciler.deps;
  const ownsBalancer = async (): Promise<boolean> =>
    (await observer.observeOwned(reconciler.ctx, reconciler.service, CACHED)).owned.balancers.length > 0;
  try {
    if (isPaused(reconciler.service, cloud.profile.balancing, options)) return await reportPaused(reconciler);
    return mode === 'ensure' || (mode === 'handOff' && (await ownsBalancer()))
      ? await ensure(reconciler)
      : await ensureDeleted(reconciler);
  } catch (error) {
    const isUntold = !reconciler.hasReported && !reconciler.ctx.signal.aborted && !isConflict(error);
    if (isUntold) await reconciler.report([explain(toError(error))]);
    throw error;
  }
}

async function reportPaused(reconciler: Reconciler): Promise<Outcome> {
  const { options, shared } = reconciler.deps;
  // Whatever is being mended by hand, its rules in shared groups must stay.
  await shared.claim(reconciler.ctx, reconciler.key, NO_CLAIMS);
  const cause = options.paused
    ? 'the controller runs with --pause-load-balancers'
    : 'outrigger.ccm/paused is set';
  const message = `Nothing is changed or deleted in the cloud for this Service while ${cause}.`;
  await reconciler.show({ type: READY, status: 'Unknown', reason: 'Paused', message });
  // The drain signal must still know which Nodes its balancer holds, whatever is done by hand.
  await reconciler.observe({
    maxAgeMs: CACHED,
    detailMaxAgeMs: reconciler.trigger.readsDetails ? FRESH : CACHED,
  });
  return undefined;
}
