import { toError } from '../../base/errors.ts';
import { CACHED, FRESH } from '../../cloud/inventory/listing.ts';
import { isConflict } from '../../kube/errors.ts';
import type { Outcome } from '../../kube/work-queue.ts';
import { type Duty, isPaused } from '../duty.ts';
import { NO_STAKE } from '../plan/removal.ts';
import { remove } from './remove.ts';
import { serve } from './serve.ts';
import { explain, READY } from './status.ts';
import type { Turn } from './turn.ts';

/** Brings one Service's cloud resources and status in line with it. No failure goes unexplained. */
export async function reconcile(turn: Turn, duty: Exclude<Duty, 'none'>): Promise<Outcome> {
  const { cloud, options, observer } = turn.parts;
  const ownsBalancer = async (): Promise<boolean> =>
    (await observer.observeOwned(turn.ctx, turn.service, CACHED)).owned.balancers.length > 0;
  try {
    if (isPaused(turn.service, cloud.profile.balancing, options)) return await standBy(turn);
    return duty === 'serve' || (duty === 'yield' && (await ownsBalancer()))
      ? await serve(turn)
      : await remove(turn);
  } catch (error) {
    const isUntold = !turn.hasReported && !turn.ctx.signal.aborted && !isConflict(error);
    if (isUntold) await turn.report([explain(toError(error))]);
    throw error;
  }
}

async function standBy(turn: Turn): Promise<Outcome> {
  const { options, shared } = turn.parts;
  // Whatever is being mended by hand, its rules in shared groups must stay.
  await shared.hold(turn.ctx, turn.key, NO_STAKE);
  const cause = options.paused
    ? 'the controller runs with --pause-load-balancers'
    : 'outrigger.ccm/paused is set';
  const message = `Nothing is changed or deleted in the cloud for this Service while ${cause}.`;
  await turn.show({ type: READY, status: 'Unknown', reason: 'Paused', message });
  // The drain signal must still know which Nodes its balancer holds, whatever is done by hand.
  await turn.observe({ maxAgeMs: CACHED, detailMaxAgeMs: turn.occasion.readsDetails ? FRESH : CACHED });
  return undefined;
}
