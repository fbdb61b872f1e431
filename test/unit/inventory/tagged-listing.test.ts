import assert from 'node:assert/strict';
import { CACHED, FRESH } from '../../../src/cloud/inventory/listing.ts';
import { TaggedListing } from '../../../src/cloud/inventory/tagged-listing.ts';
import { virtualTime } from '../calls/virtual-time.ts';

const ctx = { signal: new AbortController().signal, priority: 'background' } as const;

describe('TaggedListing', () => {
  it('keeps tags from read to read, but not those that a standby read long ago', async () => {
    const { advance, finish } = virtualTime();
    let writer = 'nobody';
    const source = {
      describe: async () => [{ resource: { name: 'web', tags: new Map() }, mayBeOurs: true }],
      readTags: async () => [new Map([['writer', writer]])],
      identityOf: ({ name }) => name,
      onListed() {},
    };
    const listing = new TaggedListing(source, 5000);
    const read = async (maxAgeMs: number) =>
      (await finish(listing.read(ctx, maxAgeMs))).get('web').tags.get('writer');

    await read(FRESH);
    writer = 'the last leader';
    await advance(60_000);
    assert.equal(await read(FRESH), 'nobody');
    await advance(100);
    listing.takeOver(2000);
    assert.equal(await read(CACHED), 'the last leader');
  });
});
