import assert from 'node:assert/strict';
import { messageOf, toError } from '../../../src/base/errors.ts';
import {
  chunks,
  formatList,
  groupBy,
  sameMembers,
  sortBy,
  unique,
  without,
} from '../../../src/base/lists.ts';
import { nearest } from '../../../src/base/nearest.ts';

const initial = (word: string) => word[0];

describe('lists', () => {
  it('splits a list into chunks, and returns none for an empty list', () => {
    assert.deepEqual([chunks([1, 2, 3], 2), chunks([1, 2], 2), chunks([], 2)], [[[1, 2], [3]], [[1, 2]], []]);
  });

  it('compares by key and keeps the order', () => {
    const words = ['bee', 'ant', 'bat'];
    assert.deepEqual(unique(words, initial), ['bee', 'ant']);
    assert.deepEqual(without(words, ['asp'], initial), ['bee', 'bat']);
    assert.deepEqual(Object.fromEntries(groupBy(words, initial)), { b: ['bee', 'bat'], a: ['ant'] });
  });

  it('compares members whatever their order and repeats', () => {
    const verdicts = [sameMembers([1, 2, 2], [2, 1]), sameMembers([1], [1, 2]), sameMembers([1, 2], [1])];
    assert.deepEqual(verdicts, [true, false, false]);
  });

  it('sorts true before false, and other values in ascending order', () => {
    const order = sortBy(['bb', 'c', 'ab', 'zzz'], (word) => [word === 'zzz', word.length, word]);
    assert.deepEqual(order, ['zzz', 'c', 'ab', 'bb']);
  });

  it('formats the first few items and counts the rest', () => {
    assert.deepEqual([formatList([...'ab'], 2), formatList([...'abcd'], 2)], ['a, b', 'a, b and 2 more']);
  });
});

describe('nearest', () => {
  it('suggests the closest word in any case, and nothing that is too different', () => {
    const suggestions = ['ZONNE', 'regoin', 'password'].map((word) => nearest(word, ['Region', 'Zone']));
    assert.deepEqual(suggestions, ['Zone', 'Region', undefined]);
  });
});

describe('errors', () => {
  it('finds a message in whatever was thrown', () => {
    assert.equal(messageOf(new AggregateError([new Error('no IPv6'), 'no IPv4'])), 'no IPv6; no IPv4');
    assert.equal(toError('text').message, 'text');
  });
});
