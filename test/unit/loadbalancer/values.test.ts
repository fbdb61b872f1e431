import assert from 'node:assert/strict';
import fc from 'fast-check';
import { quote } from '../../../src/loadbalancer/spec/diagnostics.ts';
import { RangeSet } from '../../../src/loadbalancer/spec/range-set.ts';
import * as value from '../../../src/loadbalancer/spec/values.ts';
import { forAll, textOf } from '../cli/property.ts';

const read = (type, raw) => type.parse(raw.trim(), raw);
const ports = value.listOf(value.integer(1, 65535));

const FORMS = {
  'a boolean': {
    type: value.boolean,
    good: [
      ['true', true],
      [' TRUE ', true],
      ['t', true],
      ['1', true],
      ['False', false],
      ['F', false],
      ['0', false],
    ],
    bad: ['2', 'truee', 'true,false'],
  },
  'an integer': {
    type: value.integer(2, 10),
    good: [
      ['2', 2],
      [' 10 ', 10],
      ['+3', 3],
      ['007', 7],
    ],
    bad: ['1', '11', '-2', '2.5', '1e1', '0x5', '5s', '２'],
  },
  'a word': {
    type: value.oneOf('Proxy', 'VIP'),
    good: [
      ['vip', 'VIP'],
      [' PROXY', 'Proxy'],
    ],
    bad: ['vi', 'VIP,Proxy'],
  },
  'a list': {
    type: ports,
    good: [
      ['80', [80]],
      [' 80 , 443,', [80, 443]],
    ],
    bad: [',', '80,x', '80 443', '1,'.repeat(1001)],
  },
  pairs: {
    type: value.pairs,
    good: [
      [
        'a=1, b = 2',
        new Map([
          ['a', '1'],
          ['b', '2'],
        ]),
      ],
      [
        'bare,empty=',
        new Map([
          ['bare', ''],
          ['empty', ''],
        ]),
      ],
      ['__proto__=x', new Map([['__proto__', 'x']])],
    ],
    bad: ['=1', 'a=1, =2', 'a=\u0000', 'a=1\nb=2'],
  },
  CIDRs: {
    type: value.cidrs,
    good: [
      ['10.1.2.3/8, 10.0.0.0/8', ['10.0.0.0/8']],
      ['0.0.0.0/0,192.0.2.7/32', ['0.0.0.0/0', '192.0.2.7/32']],
      ['2001:DB8:0::1/32', ['2001:db8::/32']],
    ],
    bad: ['10.0.0.1', '10.0.0.0/33', '10/8', '010.0.0.0/8', '10.0.0.0/8,nonsense', '10.0.0.256/8', '::/129'],
  },
};

describe('annotation values', () => {
  for (const [title, { type, good, bad }] of Object.entries(FORMS)) {
    it(`read as ${title}, or not at all`, () => {
      for (const [raw, expected] of good) assert.deepEqual(read(type, raw), expected, raw);
      for (const raw of bad) assert.equal(read(type, raw), undefined, raw);
    });
  }

  it('mean internal as a true word or a CIDR, and public only as exactly false', () => {
    const entries = {
      internal: ['true', 'True', ' TRUE ', '1', 'yes', '0.0.0.0/0', '10.0.0.0/8'],
      'internet-facing': ['false'],
      unclear: ['False', 'FALSE', 'false ', 'f', 'no', '0', 'off', 'internal?'],
    };
    for (const [meaning, raws] of Object.entries(entries)) {
      for (const raw of raws) assert.equal(read(value.internal, raw), meaning, raw);
    }
    forAll(textOf(['false', 'False', 'true', ' ', '0', '/', '.'], 3), (raw) =>
      assert.equal(read(value.internal, raw) === 'internet-facing', raw === 'false'),
    );
  });

  it('give a CIDR as its network, which holds the address and reads as itself', () => {
    forAll(fc.tuple(fc.ipV4(), fc.integer({ min: 0, max: 32 })), ([address, bits]) => {
      const network = read(value.cidr, `${address}/${bits}`);
      const numberOf = (ip) => ip.split('.').reduce((sum, part) => sum * 256 + Number(part), 0);
      const size = 2 ** (32 - bits);
      assert.equal(numberOf(network.split('/')[0]), Math.floor(numberOf(address) / size) * size);
      assert.equal(read(value.cidr, network), network);
      assert.ok(new RangeSet([network]).covers(`${address}/32`));
      assert.equal(new RangeSet([`${address}/32`]).covers(network), bits === 32);
    });
  });

  it('are quoted short and without control characters', () => {
    forAll(
      fc.string({ unit: 'binary', maxLength: 300, size: 'max' }),
      (text) => assert.doesNotMatch(quote(text), /\p{C}/u),
      100,
    );
    assert.ok(quote('x'.repeat(100_000)).length < 200);
  });
});
