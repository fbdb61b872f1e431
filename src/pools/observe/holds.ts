import { isDeepStrictEqual } from 'node:util';
import { formatDuration } from '../../base/duration.ts';
import { CloudError, isCloudError } from '../../cloud/calls/cloud-error.ts';
import { NO_CAPACITY } from '../api/machines.ts';
import type { Launch, Machine, NodePool } from '../api/types.ts';
import type { Hold } from '../plan/machine-inputs.ts';
import { explain } from './scope.ts';

const NO_CAPACITY_MS = 3 * 60_000;
/** Short, since someone is probably mending the cause. */
const REFUSAL_MS = 30_000;
const FIRST_JOIN_DELAY_MS = 60_000;
const MAX_JOIN_DELAY_MS = 30 * 60_000;

interface Entry extends Hold {
  /** Undefined if it holds for every pool. */
  readonly revision?: string;
  readonly until: number;
}

/** Remembers what is not worth launching for a while: what the cloud has just refused, and what did not join. */
export class Holds {
  #refusals: Entry[] = [];
  /** By the pool's UID. `at` is in epoch milliseconds. */
  readonly #failedJoins = new Map<string, { revision: string; count: number; at: number; hold: Entry }>();

  for(pool: NodePool): Hold[] {
    const now = performance.now();
    this.#refusals = this.#refusals.filter(({ until }) => until > now);
    const delay = this.#failedJoins.get(pool.metadata.uid)?.hold;
    return [...(delay ? [delay] : []), ...this.#refusals].filter(
      ({ revision = revisionOf(pool), until }) => revision === revisionOf(pool) && until > now,
    );
  }

  noteRefusal(
    pool: NodePool | undefined,
    { instanceType, zone, subnetID, credentialsSecret }: Launch,
    error: CloudError,
  ): void {
    const now = performance.now();
    if (!isCloudError(error, 'capacity', 'quota')) {
      const { reason, message } = explain(error, credentialsSecret);
      this.#refusals.push({
        instanceType,
        subnetID,
        revision: revisionOf(pool),
        reason,
        message,
        until: now + REFUSAL_MS,
      });
      return;
    }
    const isSubnetFull = error.code === 'InsufficientFreeAddressesInSubnet';
    const place = error.kind === 'quota' ? {} : isSubnetFull ? { subnetID } : { zone };
    this.#refusals.push({
      instanceType,
      ...place,
      reason: NO_CAPACITY,
      message: error.message,
      until: now + NO_CAPACITY_MS,
    });
  }

  /** Machines that were launched before the last failure fail for the same cause, and do not lengthen the delay. */
  noteFailedJoin(pool: NodePool, { metadata }: Machine, launch: Launch, why: string): void {
    const revision = revisionOf(pool);
    const known = this.#failedJoins.get(pool.metadata.uid);
    const last = known?.revision === revision ? known : undefined;
    if (!isDeepStrictEqual(launch.template, pool.spec.template) || (last && Date.parse(launch.at) < last.at))
      return;
    const count = (last?.count ?? 0) + 1;
    const delayMs = Math.min(MAX_JOIN_DELAY_MS, FIRST_JOIN_DELAY_MS * 2 ** (count - 1));
    const message = `Launches wait for ${formatDuration(delayMs)}, or for an edit of the pool, because ${metadata.name} did not join. ${why}`;
    const hold = { revision, reason: 'JoinBackoff', message, until: performance.now() + delayMs };
    this.#failedJoins.set(pool.metadata.uid, { revision, count, at: Date.now(), hold });
  }

  /** Call when one of the pool's Machines has joined, or the pool is gone. */
  forgetFailedJoins({ metadata }: NodePool): void {
    this.#failedJoins.delete(metadata.uid);
  }
}

/** Any edit of a pool gives it a new start. */
function revisionOf(pool: NodePool | undefined): string {
  return `${pool?.metadata.uid ?? ''} ${pool?.metadata.generation ?? 0}`;
}
