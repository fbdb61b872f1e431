import type { Context } from '../base/context.ts';
import type { Cloud } from './cloud.ts';
import { type Clues, instanceIdInName, type Match, matcher } from './identity/match.ts';
import { parseProviderId } from './identity/provider-id.ts';
import { FRESH } from './inventory/list-cache.ts';
import type { Instance } from './model/resources.ts';

export type { Clues } from './identity/match.ts';

export type Location =
  | Match
  /** The providerID names an instance that the cloud does not list. */
  | { readonly kind: 'absent'; readonly instanceId: string };

/** A machine takes longer than this to boot, so a read of this age describes the one that is joining. */
export const RECENT_MS = 10_000;

/** Retries come one by one, and would keep the cloud busy if each had a read of its own. */
const RETRY_MAX_AGE_MS = 1000;

/** Each list is indexed once, however many Nodes are matched against it. */
const matchers = new WeakMap<readonly Instance[], (clues: Clues) => Match>();

/** Finds each machine, with at most one merged read for those that name an ID and one for the rest. */
export async function locate(
  ctx: Context,
  cloud: Cloud,
  machines: readonly Clues[],
  maxAgeMs: number,
): Promise<(clues: Clues) => Location> {
  const { instances } = cloud.inventory;
  const byId = await instances.byId(
    ctx,
    machines.flatMap((clues) => instanceIdOf(clues) ?? []),
    maxAgeMs,
  );
  const needsList = machines.some((clues) => !clues.providerId && !byId.has(instanceIdOf(clues) ?? ''));
  const all = needsList ? await instances.all(ctx, maxAgeMs) : [];

  return (clues) => {
    const instanceId = instanceIdOf(clues);
    const instance = byId.get(instanceId ?? '');
    if (instance) return { kind: 'found', instance };
    if (!clues.providerId) {
      const match = matchers.get(all) ?? matcher(all, cloud);
      matchers.set(all, match);
      return match(clues);
    }
    return instanceId === undefined
      ? { kind: 'unmatched', why: `its providerID ${JSON.stringify(clues.providerId)} names no instance` }
      : { kind: 'absent', instanceId };
  };
}

/**
 * Accepts a recently cached read if it shows the machine running, which saves most reads when many Nodes
 * join.
 */
export async function preferringRecent(
  { priority }: Context,
  lookUp: (maxAgeMs: number) => Promise<Location>,
  recentMs = RECENT_MS,
): Promise<Location> {
  const recent = await lookUp(recentMs);
  if (recent.kind === 'found' && recent.instance.state === 'running') return recent;
  return lookUp(priority === 'urgent' ? FRESH : Math.min(recentMs, RETRY_MAX_AGE_MS));
}

function instanceIdOf({ name, providerId }: Clues): string | undefined {
  return providerId ? parseProviderId(providerId)?.instanceId : instanceIdInName(name);
}
