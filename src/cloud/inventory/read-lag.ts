/** How the caches allow for reads that trail writes. */
export interface ReadLag {
  /** How far reads may trail. Only reads this far apart prove that something is gone. */
  readonly maxMs: number;
  /** How long a write of ours is laid over what is read. */
  readonly trustWritesMs: number;
}

/** Trusting our own writes for longer than a resync period would hide drift from the sweep. */
export function readLagFor(maxMs: number, resyncPeriodMs: number): ReadLag {
  return { maxMs, trustWritesMs: Math.min(maxMs, resyncPeriodMs || Infinity) };
}
