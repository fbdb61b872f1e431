import assert from 'node:assert/strict';
import { CACHED, FRESH } from '../../../src/cloud/inventory/list-cache.ts';
import { TaggedListCache } from '../../../src/cloud/inventory/tagged-list-cache.ts';
import { readLagFor } from '../../../src/cloud/inventory/read-lag.ts';
import { virtualTime } from '../calls/virtual-time.ts';

const ctx = { signal: new AbortController().signal, priority: 'background' } as const;

/** One resource, whose one tag has the value `cloud.owner`. */
function setUp() {
  const { advance, finish } = virtualTime();
  const cloud = { owner: 'us', lists: 0 };
  const source = {
    async describe() {
      cloud.lists++;
      return { listed: [{ resource: { name: 'web', tags: new Map() }, mayBeOurs: true }] };
    },
    readTags: async () => [new Map(cloud.owner ? [['owner', cloud.owner]] : [])],
    identityOf: ({ name }) => name,
    onListed() {},
    gather: async () => undefined,
    tagRight: { isDenied: () => false, probe: async () => {} },
  };
  const listing = new TaggedListCache(source, readLagFor(5000, 0));
  const owner = async (maxAgeMs: number) =>
    (await finish(listing.read(ctx, maxAgeMs))).get('web').tags.get('owner');
  return { cloud, listing, owner, advance, finish };
}

describe('TaggedListCache', () => {
  it('keeps tags from read to read, but not those that a standby read long ago', async () => {
    const { cloud, listing, owner, advance } = setUp();
    await owner(FRESH);
    cloud.owner = 'another';
    await advance(60_000);
    assert.equal(await owner(FRESH), 'us');
    await advance(100);
    listing.takeOver(2000);
    assert.equal(await owner(CACHED), 'another');
  });

  it('does not believe one read without tags, even just after a tag was written', async () => {
    const { cloud, listing, owner, advance } = setUp();
    await owner(FRESH);
    const withTeam = (seen) => ({ ...seen, tags: new Map(seen.tags).set('team', 'red') });
    listing.record('web', withTeam, ({ tags }) => tags);
    cloud.owner = undefined;
    listing.invalidateTags();
    await advance(1000);
    assert.equal(await owner(FRESH), 'us');
  });

  it('checks tags without the list, and lists again only if they have changed', async () => {
    const { cloud, listing, owner, finish } = setUp();
    await owner(FRESH);
    await finish(listing.checkTags(ctx, ['web', 'unknown']));
    assert.deepEqual([await owner(CACHED), cloud.lists], ['us', 1]);
    cloud.owner = 'another';
    await finish(listing.checkTags(ctx, ['web']));
    assert.deepEqual([await owner(CACHED), cloud.lists], ['another', 2]);
  });
});
