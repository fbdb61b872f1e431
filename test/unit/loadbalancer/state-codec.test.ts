import assert from 'node:assert/strict';
import fc from 'fast-check';
import { withTags } from '../../../src/cloud/model/tags.ts';
import { digest } from '../../../src/base/digest.ts';
import { readEntries, writeEntries } from '../../../src/loadbalancer/adoption/state-codec.ts';
import { forAll } from '../cli/property.ts';

const entries = fc.array(
  fc.nat().map((seed) => `t:${digest(seed)}`),
  { maxLength: 60, size: 'max' },
);

function store(tags, given, key) {
  const { set, remove } = writeEntries(tags, given, key);
  return withTags({ tags }, set, remove).tags;
}

describe('the state stored in tags', () => {
  it('is exactly what was stored last, in values that both clouds take, beside other tags', () => {
    forAll(
      fc.tuple(entries, entries),
      ([earlier, later]) => {
        const tags = store(store(new Map([['team', 'shop']]), earlier), later);
        assert.deepEqual(readEntries(tags), new Set(later));
        assert.equal(tags.get('team'), 'shop');
        tags.delete('team');
        for (const [key, value] of tags)
          assert.match(`${key}=${value}`, /^outrigger\.ccm\/[\w.]+=[\w :]{1,255}$/);
      },
      100,
    );
  });

  it('needs no write to store the same again, in any order', () => {
    forAll(
      entries,
      (given) => {
        assert.deepEqual(writeEntries(store(new Map(), given), given.toReversed()), {
          set: new Map(),
          remove: [],
        });
      },
      100,
    );
  });

  it('takes one tag for a dozen entries, as tags are scarce', () => {
    const dozen = Array.from({ length: 12 }, (_, index) => `t:${digest(index)}`);
    assert.equal(store(new Map(), dozen).size, 1);
  });

  it('is kept apart under keys that begin alike', () => {
    const tags = store(store(new Map(), ['one'], 'rules-a'), ['two'], 'rules-ab');
    assert.deepEqual([...readEntries(store(tags, [], 'rules-a'), 'rules-ab')], ['two']);
    assert.deepEqual([...readEntries(tags, 'rules-a')], ['one']);
  });

  it('has digests that tell apart parts which join to the same text', () => {
    assert.notEqual(digest('ab', 'c'), digest('a', 'bc'));
  });
});
