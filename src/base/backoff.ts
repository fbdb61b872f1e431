export interface Backoff {
  readonly firstMs: number;
  readonly maxMs: number;
}

/**
 * How long to wait after `failures` failures in a row, counted from 1. The wait doubles up to `maxMs`, less
 * up to a quarter at random, so that what failed together does not come back together.
 */
export function backoffMs({ firstMs, maxMs }: Backoff, failures: number): number {
  return Math.min(maxMs, firstMs * 2 ** (failures - 1)) * (1 - Math.random() / 4);
}
