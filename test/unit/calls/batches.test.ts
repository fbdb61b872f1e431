import assert from 'node:assert/strict';
import { isolating, readInParts } from '../../../src/cloud/calls/isolate.ts';
import { allPages } from '../../../src/cloud/drivers/wire.ts';

describe('isolating', () => {
  const items = Array.from({ length: 64 }, (_, index) => index);
  const blamesAnItem = (error: unknown) => error instanceof RangeError;

  it('gets the good items through in a few calls, and names the bad ones', async () => {
    const accepted = [];
    let calls = 0;
    const isBad = (item: number) => item === 3 || item === 40;
    const send = async (batch) => {
      calls++;
      if (batch.some(isBad)) throw new RangeError('bad item');
      accepted.push(...batch);
    };
    const rejected = await isolating(items, send, blamesAnItem);
    assert.deepEqual(
      rejected.map(({ item }) => item),
      [3, 40],
    );
    assert.deepEqual([accepted, calls], [items.filter((item) => !isBad(item)), 23]);
  });

  it('sends no empty batch, and rethrows an error that no item caused', async () => {
    const send = () => Promise.reject(new Error('outage'));
    assert.deepEqual(await isolating([], send, blamesAnItem), []);
    await assert.rejects(isolating(items, send, blamesAnItem), /outage/);
  });
});

describe('allPages', () => {
  const reading = (pages) => allPages(async (token = 'first') => pages[token] ?? assert.fail('page lost'));

  it('reads on through an empty page', async () => {
    assert.deepEqual(await reading({ first: [[1], 'a'], a: [[], 'b'], b: [[2], ''] }), [1, 2]);
  });

  it('returns no partial list, and stops on a repeated page token', async () => {
    await assert.rejects(reading({ first: [[1], 'a'] }), /page lost/);
    await assert.rejects(reading({ first: [[1], 'a'], a: [[2], 'a'] }), /same page twice/);
  });
});

describe('readInParts', () => {
  const tooMany = new Error('too many');
  const takingAtMost = (most) => (batch) =>
    batch.length > most ? Promise.reject(tooMany) : Promise.resolve(batch);

  it('gives every answer in order, however few the cloud takes at once', async () => {
    assert.deepEqual(await readInParts([1, 2, 3, 4, 5], takingAtMost(2), () => true), [1, 2, 3, 4, 5]);
  });

  it('gives no partial answer', async () => {
    await assert.rejects(
      readInParts([1, 2], takingAtMost(0), () => true),
      tooMany,
    );
    await assert.rejects(
      readInParts([1, 2], takingAtMost(1), () => false),
      tooMany,
    );
  });
});
