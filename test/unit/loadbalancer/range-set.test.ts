import assert from 'node:assert/strict';
import fc from 'fast-check';
import { RangeSet } from '../../../src/loadbalancer/spec/range-set.ts';

/** A range within 10.0.0.0/24, with the last bytes of its addresses. */
const ranges = fc.tuple(fc.nat(255), fc.integer({ min: 24, max: 32 })).map(([byte, bits]) => {
  const size = 2 ** (32 - bits);
  const first = byte - (byte % size);
  return { cidr: `10.0.0.${first}/${bits}`, first, last: first + size - 1 };
});
const contains = (outer, inner) => outer.first <= inner.first && inner.last <= outer.last;

describe('RangeSet', () => {
  it('answers as a comparison with every range would', () => {
    const property = fc.property(fc.array(ranges), ranges, (members, asked) => {
      const set = new RangeSet(members.map(({ cidr }) => cidr));
      const isCovered = members.some((member) => contains(member, asked));
      assert.equal(set.covers(asked.cidr), isCovered);
      if (isCovered) return;
      const outermost = members.filter(
        (member) => !members.some((other) => other.cidr !== member.cidr && contains(other, member)),
      );
      const inside = outermost.filter((member) => contains(asked, member)).map(({ cidr }) => cidr);
      assert.deepEqual(new Set(set.within(asked.cidr)), new Set(inside));
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });

  it('keeps the IP families apart, and covers nothing that is not a range', () => {
    const covers = (member, asked) => new RangeSet([member]).covers(asked);
    assert.deepEqual(
      [
        covers('0.0.0.0/0', '::/96'),
        covers('::/0', '10.0.0.0/8'),
        covers('0.0.0.0/0', 'sg-1'),
        covers('::/0', 'fd00::/8'),
      ],
      [false, false, false, true],
    );
  });
});
