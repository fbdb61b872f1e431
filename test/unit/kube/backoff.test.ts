import assert from 'node:assert/strict';
import { backoffMs } from '../../../src/base/backoff.ts';

describe('backoffMs', () => {
  for (const [failures, ceilingMs] of [
    [1, 100],
    [2, 200],
    [4, 800],
    [5, 1000],
    [5000, 1000],
  ]) {
    it(`spreads failure ${failures} over the last quarter of ${ceilingMs} ms`, () => {
      const waits = Array.from({ length: 200 }, () => backoffMs({ firstMs: 100, maxMs: 1000 }, failures));
      assert.ok(Math.max(...waits) <= ceilingMs);
      assert.ok(Math.min(...waits) >= ceilingMs * 0.75);
      assert.ok(Math.max(...waits) - Math.min(...waits) > ceilingMs / 10);
    });
  }
});
