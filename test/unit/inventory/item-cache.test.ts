import assert from 'node:assert/strict';
import { CloudError } from '../../../src/cloud/calls/cloud-error.ts';
import { ItemCache } from '../../../src/cloud/inventory/item-cache.ts';
import { CACHED, FRESH } from '../../../src/cloud/inventory/list-cache.ts';
import { readLagFor } from '../../../src/cloud/inventory/read-lag.ts';
import { virtualTime } from '../calls/virtual-time.ts';

const ctx = { signal: new AbortController().signal, priority: 'background' } as const;
const LAG_MS = 5000;

/** The targets of one group. Writes never reach `cloud.targets`, as with a read that lags. */
function setUp() {
  const { advance } = virtualTime();
  const cloud = { targets: ['a', 'b'], reads: 0 };
  const details = new ItemCache<string[]>(readLagFor(LAG_MS, 0));
  const fetch = async () => (cloud.reads++, cloud.targets);
  const read = (maxAgeMs) => details.read(ctx, 'group', maxAgeMs, fetch);
  const register = (id) => details.record('group', (known) => known && [...new Set([...known, id])]);
  return { cloud, details, read, register, advance };
}

describe('ItemCache', () => {
  it('shows drift right after a write, and that write until reads have caught up', async () => {
    const { cloud, read, register, advance } = setUp();
    await read(FRESH);
    register('c');
    cloud.targets = ['a'];
    await advance(10);
    assert.deepEqual(await read(CACHED), ['a', 'b', 'c']);
    assert.deepEqual(await read(FRESH), ['a', 'c']);
    await advance(LAG_MS);
    assert.deepEqual(await read(FRESH), ['a']);
  });

  it('believes a read that shows nothing only once a later one agrees', async () => {
    const { cloud, read, advance } = setUp();
    await read(FRESH);
    cloud.targets = [];
    await advance(10);
    assert.deepEqual(await read(FRESH), ['a', 'b']);
    await advance(LAG_MS);
    assert.deepEqual(await read(CACHED), []);
  });

  it('does not ask about a new resource until reads can find it', async () => {
    const { cloud, details, read, advance } = setUp();
    details.record('group', (known) => known ?? []);
    await advance(LAG_MS - 10);
    assert.deepEqual([await read(FRESH), cloud.reads], [[], 0]);
    await advance(20);
    assert.deepEqual(await read(FRESH), ['a', 'b']);
  });

  it('reads again after a failed write, and keeps the writes before it', async () => {
    const { cloud, details, read, register } = setUp();
    await read(FRESH);
    register('c');
    details.noteFailedWrite('group', new CloudError('lost', 'unavailable', 'NoAnswer'));
    cloud.targets = ['a', 'd'];
    assert.deepEqual(await read(CACHED), ['a', 'd', 'c']);
  });
});
