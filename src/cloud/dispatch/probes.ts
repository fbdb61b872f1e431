// Calls that only check a permission: a read that matches nothing, or a dry run where the API has them.
import type { Context } from '../../base/context.ts';
import { sortBy, unique } from '../../base/lists.ts';
import { isReadOperation, type Operation } from '../drivers/operations.ts';
import type { Candidate } from './catalogue.ts';
import type { Dispatcher } from './dispatcher.ts';
import { prefixOf } from './trials.ts';

/** Probes leave this many of each minute's allowed denials for real calls. */
export const SPARE_DENIALS = 1;

/** Tries each API in turn until one allows the operation. It never rejects. */
export async function probeUnknown(
  ctx: Context,
  dispatcher: Dispatcher,
  operation: Operation,
  spare: number,
): Promise<void> {
  const { rights } = dispatcher;
  for (const candidate of rights.ranked(operation)) {
    const isNeeded = (): boolean =>
      rights.statusOf(candidate) === 'unknown' && !isServed(dispatcher, operation);
    // If the API denies even listing, a write would probably be denied too, so do not spend a denial on it.
    if (isReadOperation(operation) || !rights.isListingDenied(candidate))
      await dispatcher.probe(ctx, candidate, isNeeded, spare);
  }
}

/**
 * Probes again, once their backoff has passed, denied operations that have no other API, and APIs that have
 * not responded.
 */
export async function probeRefused(ctx: Context, dispatcher: Dispatcher): Promise<void> {
  const { rights } = dispatcher;
  const isDue = (candidate: Candidate): boolean => {
    const status = rights.statusOf(candidate);
    const isWanted =
      status === 'denied'
        ? !isServed(dispatcher, candidate.operation)
        : status === 'unreachable' && isReadOperation(candidate.operation);
    return isWanted && rights.waitMs(candidate) === 0;
  };
  // The oldest denial goes first, or the limit on denials could keep one waiting for ever.
  const due = sortBy([...rights.catalogue.values()].flat().filter(isDue), (each) => [
    -rights.deniedForMs(each),
  ]);
  for (const candidate of due) await dispatcher.probe(ctx, candidate, () => isDue(candidate), SPARE_DENIALS);
}

/** Sends one call to each API that refuses our keys. The circuit breaker decides whether it goes out. */
export async function probeKeys(
  ctx: Context,
  dispatcher: Dispatcher,
  prefixes: readonly string[],
): Promise<void> {
  const reads = [...dispatcher.rights.catalogue.values()]
    .flat()
    .filter(({ operation, right }) => isReadOperation(operation) && prefixes.includes(prefixOf(right)));
  for (const candidate of unique(reads, ({ right }) => prefixOf(right)))
    await dispatcher.probe(ctx, candidate, () => true);
}

function isServed({ rights }: Dispatcher, operation: Operation): boolean {
  return rights.candidatesFor(operation).some((candidate) => rights.statusOf(candidate) === 'allowed');
}
