import type { Context } from '../base/context.ts';
import { isCloudError } from './calls/cloud-error.ts';
import type { Cloud } from './cloud.ts';
import { type Clues, instanceIdInName, type Match, matcher } from './identity/match.ts';
import { parseProviderId } from './identity/provider-id.ts';
import { CACHED, FRESH } from './inventory/list-cache.ts';
import type { Instance } from './model/resources.ts';

export type { Clues } from './identity/match.ts';

export type Location =
  | Match
  /** The providerID names an instance that the cloud does not list, or whose zone is down. */
  | { readonly kind: 'absent'; readonly instanceId: string };

/** A machine takes longer than this to boot, so a read of this age describes the one that is joining. */
export const RECENT_MS = 10_000;

/** Retries come one by one, and would keep the cloud busy if each had a read of its own. */
const RETRY_MAX_AGE_MS = 1000;

/** Each list is indexed once, however many Nodes are matched against it. */
const matchers = new WeakMap<readonly Instance[], (clues: Clues) => Match>();

/**
 * Finds each machine, with at most one merged read for those that name an ID and one for the rest.
 * It rejects if nothing could be read, so a single machine is never `absent` for that reason.
 */
export async function locate(
  ctx: Context,
  cloud: Cloud,
  machines: readonly Clues[],
  maxAgeMs: number,
): Promise<(clues: Clues) => Location> {
  const { instances } = cloud.inventory;
  const zones = new Map<string, string | undefined>();
  for (const clues of machines) {
    const id = instanceIdOf(clues);
    if (id !== undefined) zones.set(id, parseProviderId(clues.providerId ?? '')?.zone);
  }
  const { found: byId, failures } = await instances.lookUp(ctx, zones, maxAgeMs);
  const [failure] = failures.values();
  if (failure && failures.size === zones.size) throw failure;

  const needsList = machines.some((clues) => !clues.providerId && !byId.has(instanceIdOf(clues) ?? ''));
  // No list can be read while a zone is down, which must not hold up the machines that were found.
  const orLastList = (error: unknown): Promise<readonly Instance[]> => {
    if (byId.size === 0 || !isCloudError(error, 'unavailable')) throw error;
    return instances.all(ctx, CACHED);
  };
  const all = needsList ? await instances.all(ctx, maxAgeMs).catch(orLastList) : [];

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
