/** How long a write may take to show in reads, at the worst. */
export const LATE_WRITE_MS = 5 * 60_000;
/** An operator who sets a shorter resync period asks for quick repair. */
const SHORT_PERIOD_MS = 15_000;

/** How the caches allow for reads that trail writes. */
export interface ReadLag {
  /** How far reads may trail. Only reads this far apart prove that something is gone. */
  readonly maxMs: number;
  /** How long a write of ours is laid over what is read. */
  readonly trustWritesMs: number;
  /** The same for a creation, a deletion or a `GuardedPart`, while no read has shown it. */
  readonly trustUnseenWritesMs: number;
}

/** Trusting our own writes for longer than a resync period would hide drift from the sweep. */
export function readLagFor(maxMs: number, resyncPeriodMs: number): ReadLag {
  const periodMs = resyncPeriodMs || Infinity;
  const trustWritesMs = Math.min(maxMs, periodMs);
  const trustUnseenWritesMs = Math.max(trustWritesMs, periodMs < SHORT_PERIOD_MS ? 0 : LATE_WRITE_MS);
  return { maxMs, trustWritesMs, trustUnseenWritesMs };
}
