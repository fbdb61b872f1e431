import assert from 'node:assert/strict';
import { CloudError } from '../../../src/cloud/calls/cloud-error.ts';
import { CACHED, FRESH, ListCache } from '../../../src/cloud/inventory/list-cache.ts';
import { readLagFor } from '../../../src/cloud/inventory/read-lag.ts';
import { virtualTime } from '../calls/virtual-time.ts';

const LAG_MS = 5000;
const ctx = { signal: new AbortController().signal, priority: 'background' } as const;

/** A listing of `cloud.items`, whose reads see the state at their start and take 100 ms. */
function setUp(items = {}) {
  const { advance, finish } = virtualTime();
  const cloud = { items, isDown: false, reads: [] };
  const listing = new ListCache(
    async ({ priority }) => {
      cloud.reads.push(priority);
      const seen = Object.entries(cloud.items);
      await new Promise((resolve) => setTimeout(resolve, 100));
      if (cloud.isDown) throw new Error('down');
      return seen;
    },
    readLagFor(LAG_MS, 0),
  );
  const read = async (maxAgeMs: number) => Object.fromEntries(await finish(listing.read(ctx, maxAgeMs)));
  return { cloud, listing, read, advance, finish };
}

describe('ListCache', () => {
  it('merges concurrent reads into one, as urgent as its most urgent caller', async () => {
    const { cloud, listing, finish } = setUp();
    const contexts = [ctx, { ...ctx, priority: 'urgent' }, ...Array(100).fill(ctx)];
    await finish(Promise.all(contexts.map((each) => listing.read(each, FRESH))));
    assert.deepEqual(cloud.reads, ['urgent']);
  });

  it('asks the cloud only when the last read is too old, or outdated', async () => {
    const { cloud, listing, read, advance } = setUp({ a: 1 });
    await read(CACHED);
    cloud.items = { a: 2 };
    await advance(1000);
    assert.deepEqual([await read(CACHED), await read(2000), await read(500)], [{ a: 1 }, { a: 1 }, { a: 2 }]);
    cloud.items = { a: 3 };
    listing.invalidate();
    assert.deepEqual(await read(CACHED), { a: 3 });
  });

  it('shares a read under way, except with a caller that needs a fresh one', async () => {
    const { cloud, listing, read, advance } = setUp({ a: 1 });
    void listing.read(ctx, FRESH);
    await advance(20);
    await advance(20);
    cloud.items = { a: 2 };
    const sharing = listing.read(ctx, 1000);
    assert.deepEqual([await read(FRESH), (await sharing).get('a'), cloud.reads.length], [{ a: 2 }, 1, 2]);
  });

  it('spaces out the reads of a long burst, and not the lone one after it', async () => {
    const { cloud, listing, read, advance, finish } = setUp();
    const burst = [];
    for (let step = 0; step < 300; step++) {
      burst.push(listing.read(ctx, FRESH));
      await advance(10);
    }
    await finish(Promise.all(burst));
    assert.ok(cloud.reads.length <= 13, `${cloud.reads.length} reads`);
    await advance(1000);
    const start = performance.now();
    await read(FRESH);
    assert.ok(performance.now() - start < 150);
  });

  it('keeps what it knew when a read fails, and tries again', async () => {
    const { cloud, listing, read } = setUp({ a: 1 });
    await read(FRESH);
    Object.assign(cloud, { items: { a: 2 }, isDown: true });
    await assert.rejects(read(FRESH), /down/);
    assert.equal(listing.items.get('a'), 1);
    cloud.isDown = false;
    assert.deepEqual(await read(FRESH), { a: 2 });
  });

  it('keeps what a read leaves out until a read a lag later agrees, with none between that shows it', async () => {
    const { cloud, listing, read, advance } = setUp({ a: 1 });
    const readAs = async (items, afterMs) => {
      cloud.items = items;
      await advance(afterMs);
      return [await read(FRESH), listing.isUnlisted('a')];
    };
    await read(FRESH);
    assert.deepEqual(await readAs({}, 10 * LAG_MS), [{ a: 1 }, true]);
    assert.deepEqual(await readAs({ a: 1 }, LAG_MS), [{ a: 1 }, false]);
    assert.deepEqual(await readAs({}, LAG_MS), [{ a: 1 }, true]);
    assert.deepEqual(await readAs({}, LAG_MS / 2), [{ a: 1 }, true]);
    assert.deepEqual(await readAs({}, LAG_MS / 2), [{}, false]);
  });

  it('applies our writes on top of stale reads, edits for the lag and creations and deletions for minutes', async () => {
    const { cloud, listing, read, advance } = setUp({ changed: 1, deleted: 1 });
    await read(FRESH);
    listing.record('created', (seen) => seen ?? 1);
    listing.record('deleted', () => undefined);
    await listing.update('changed', Promise.resolve(), () => 2);
    await listing.update('absent', Promise.resolve(), () => 2);
    assert.deepEqual([await read(CACHED), await read(FRESH)], Array(2).fill({ changed: 2, created: 1 }));
    await advance(LAG_MS);
    assert.deepEqual(await read(FRESH), { changed: 1, created: 1 });
    await advance(300_000);
    await read(FRESH);
    await advance(LAG_MS);
    assert.deepEqual(await read(FRESH), cloud.items);
  });

  it('believes a disruptive edit until a read has shown it, and sees drift from then on', async () => {
    const { cloud, listing, read, advance } = setUp({ a: 1 });
    await read(FRESH);
    listing.record(
      'a',
      () => 2,
      (item) => item,
    );
    await advance(10 * LAG_MS);
    assert.deepEqual(await read(FRESH), { a: 2 });
    cloud.items = { a: 2 };
    await read(FRESH);
    cloud.items = { a: 1 };
    assert.deepEqual(await read(FRESH), { a: 1 });
  });

  for (const [kind, isUnsure] of [
    ['unavailable', true],
    ['invalid', false],
  ] as const) {
    it(`reads again after a write fails as ${kind}, and ${isUnsure ? 'does not trust' : 'trusts'} that read`, async () => {
      const { cloud, listing, read, advance } = setUp({ a: 1 });
      await read(FRESH);
      await advance(LAG_MS);
      await read(FRESH);
      await assert.rejects(listing.update('a', Promise.reject(new CloudError('No.', kind, 'Code')), () => 2));
      assert.deepEqual([await read(CACHED), cloud.reads.length], [{ a: 1 }, 3]);
      assert.equal(listing.unsureForMs > 0, isUnsure);
    });
  }

  for (const [stoodByMs, reads] of [
    [1000, 1],
    [LAG_MS, 2],
  ]) {
    it(`on taking over ${stoodByMs} ms after a read, has read ${reads} times and expects late writes`, async () => {
      const { cloud, listing, read, advance } = setUp();
      await advance(LAG_MS);
      await read(FRESH);
      await advance(stoodByMs);
      listing.takeOver(2000);
      await read(CACHED);
      assert.deepEqual([cloud.reads.length, listing.unsureForMs > 0], [reads, true]);
    });
  }

  it('finds items by a secondary key, through writes and later reads', async () => {
    const { cloud, listing, read } = setUp({ a: 1, b: 2, c: 3 });
    const parity = (item) => (item % 2 ? 'odd' : undefined);
    const parts = () =>
      ['odd', undefined].map((key) => [...listing.where(parity, key).keys()].sort().join(''));
    await read(FRESH);
    assert.deepEqual(parts(), ['ac', 'b']);
    listing.record('a', () => 4);
    listing.record('b', () => undefined);
    listing.record('d', () => 5);
    assert.deepEqual(parts(), ['cd', 'a']);
    cloud.items = { a: 4, c: 8, d: 5, e: 6 };
    await read(FRESH);
    assert.deepEqual(parts(), ['d', 'ace']);
  });

  it('does not trust its first reads, since an earlier process may have just written', async () => {
    const { listing, read, advance } = setUp();
    await read(FRESH);
    await advance(listing.unsureForMs);
    assert.ok(listing.unsureForMs > 0);
    await read(FRESH);
    assert.equal(listing.unsureForMs, 0);
  });
});
