import assert from 'node:assert/strict';
import fc from 'fast-check';
import * as types from '../../../src/cli/flags/types.ts';
import { forAll, refusal, textOf, valueOrRefusal } from './property.ts';

const CASES = {
  boolean: {
    type: types.boolean,
    good: { 1: true, t: true, True: true, TRUE: true, 0: false, F: false, false: false },
    bad: ['', 'yes', 'tRUE', 'true\n'],
  },
  versionRequest: {
    type: types.versionRequest,
    good: { raw: true, true: true, 'v1.2.3': false },
    bad: ['x'],
  },
  integer: {
    type: types.integer({ min: -20, max: 2000 }),
    good: { 0: 0, '-0': 0, '+7': 7, '-3': -3, '0x1F': 31, '010': 8, '0o10': 8, '0b11': 3, '1_000': 1000 },
    bad: ['', ' 1', '1.0', '1e3', '08', '0x', '2001', '-21', '1__0'],
  },
  rateOrAuto: {
    type: types.rateOrAuto,
    good: { 0.5: 0.5, '1e3': 1000 },
    bad: ['', '0', '-1', 'Infinity'],
  },
  duration: {
    type: types.duration,
    good: { 0: 0, '0s': 0, '300ms': 300, '1m30s': 90_000, '1.5h': 5_400_000, '.5s': 500, '+2000µs': 2 },
    bad: ['', '90', '1d', '-1s', '1 s', 's', '1.2.3s', '1s2', '597h'],
  },
  period: { type: types.period, good: { '5s': 5000 }, bad: ['0', '0s'] },
  list: {
    type: types.list,
    good: { '': [], 'a,b': ['a', 'b'], '"a,b",c': ['a,b', 'c'] },
    bad: ['"a', 'a"b'],
  },
  repeated: { type: types.repeated, good: { 'a,b': ['a,b'] }, bad: [] },
  map: {
    type: types.map,
    good: {
      'a=1,2': new Map([['a', '1,2']]),
      'a=1,b=x=y': new Map(Object.entries({ a: '1', b: 'x=y' })),
      '__proto__=x': new Map([['__proto__', 'x']]),
    },
    bad: ['a', 'a=1,b=2,c'],
  },
};

describe('flag types', () => {
  for (const [name, { type, good, bad }] of Object.entries(CASES)) {
    it(`${name} reads what Go reads, and refuses the rest`, () => {
      for (const [text, value] of Object.entries(good)) assert.deepEqual(type.parse(text), value, text);
      for (const text of bad) assert.throws(() => type.parse(text), refusal(/^expected /), text);
    });

    it(`${name} gives a value or a clear error for any text`, () => {
      forAll(textOf([...'019.-+_,="\n', '0x', 'ms', 'h', 'e']), (text) => {
        const value = valueOrRefusal(() => type.parse(text));
        assert.ok(typeof value !== 'number' || Number.isFinite(value));
      });
    });
  }

  it('appends to a list and merges a map when the flag is repeated', () => {
    assert.deepEqual(types.list.parse('b,c', ['a']), ['a', 'b', 'c']);
    assert.deepEqual(types.repeated.parse('b,c', ['a']), ['a', 'b,c']);
    const merged = types.map.parse('b=3', types.map.parse('a=1,b=2'));
    assert.deepEqual(Object.fromEntries(merged), { a: '1', b: '3' });
  });

  it('adds up the terms of a duration', () => {
    forAll(fc.tuple(fc.nat(99), fc.nat(99), fc.nat(999)), ([h, m, ms]) => {
      assert.equal(types.duration.parse(`${h}h${m}m${ms}ms`), h * 3_600_000 + m * 60_000 + ms);
    });
  });

  it('refuses a very long number without searching it over and over', function () {
    this.timeout(2000);
    assert.throws(() => types.duration.parse('1'.repeat(4000)), refusal(/expected a duration/));
  });
});
