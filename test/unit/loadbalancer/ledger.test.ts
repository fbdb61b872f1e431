import assert from 'node:assert/strict';
import fc from 'fast-check';
import { Ledger } from '../../../src/loadbalancer/sharing/ledger.ts';
import { forAll } from '../cli/property.ts';
import { tcp } from './fixture.ts';

const KEYS = ['a', 'b', 'c'];
const PORTS = [1, 2, 3];

const rule = (port) => tcp(port, 'sg-web');
const stakeOf = (key, ports) => ({
  needs: new Map([['sg-nodes', ports.map(rule)]]),
  groupIds: ports.map((port) => `sg-${port}`),
  balancerNames: [`lb-${key}`],
});

describe('the ledger of shared groups', () => {
  it('needs what any Service has held since it last settled, and knows who has settled', () => {
    const move = fc.tuple(
      fc.constantFrom('hold', 'settle', 'forget'),
      fc.constantFrom(...KEYS),
      fc.subarray(PORTS),
    );
    forAll(fc.array(move, { maxLength: 12 }), (moves) => {
      const ledger = new Ledger();
      const model = {};
      for (const [verb, key, ports] of moves) {
        ledger[verb](key, stakeOf(key, ports));
        const kept = verb === 'hold' ? (model[key]?.ports ?? []) : [];
        model[key] = { ports: verb === 'forget' ? [] : [...kept, ...ports], settled: verb === 'settle' };
      }
      for (const port of PORTS) {
        const isNeeded = Object.values(model).some(({ ports }) => ports.includes(port));
        assert.equal(ledger.needsRule('sg-nodes', rule(port)), isNeeded);
        assert.equal(ledger.needsGroup(`sg-${port}`), isNeeded);
        assert.ok(!ledger.needsRule('sg-other', rule(port)));
      }
      for (const key of KEYS) {
        assert.equal(ledger.hasSettled('service', key), model[key]?.settled ?? false);
        assert.equal(ledger.hasSettled('balancer', `lb-${key}`), model[key]?.settled ?? false);
      }
    });
  });

  it('calls settling news only when something has changed', () => {
    const ledger = new Ledger();
    const news = [[1, 2], [2, 1], [1], [1]].map((ports) => ledger.settle('a', stakeOf('a', ports)));
    assert.deepEqual(news, [true, false, true, false]);
  });
});
