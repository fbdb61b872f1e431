import assert from 'node:assert/strict';
import fc from 'fast-check';
import { ClaimIndex } from '../../../src/loadbalancer/security-groups/claim-index.ts';
import { forAll } from '../cli/property.ts';
import { tcp } from './fixture.ts';

const KEYS = ['a', 'b', 'c'];
const PORTS = [1, 2, 3];

const rule = (port) => tcp(port, 'sg-web');
const stakeOf = (key, ports) => ({
  needs: new Map([['sg-nodes', ports.map(rule)]]),
  groupIds: ports.map((port) => `sg-${port}`),
  balancerKeys: [`lb-${key}`],
});

describe('ClaimIndex', () => {
  it('needs every rule that a Service has claimed since its last commit, and knows which Services have committed', () => {
    const move = fc.tuple(
      fc.constantFrom('add', 'commit', 'forget'),
      fc.constantFrom(...KEYS),
      fc.subarray(PORTS),
    );
    forAll(fc.array(move, { maxLength: 12 }), (moves) => {
      const claimIndex = new ClaimIndex();
      const model = {};
      for (const [verb, key, ports] of moves) {
        claimIndex[verb](key, stakeOf(key, ports));
        const kept = verb === 'add' ? (model[key]?.ports ?? []) : [];
        model[key] = { ports: verb === 'forget' ? [] : [...kept, ...ports], committed: verb === 'commit' };
      }
      for (const port of PORTS) {
        const isNeeded = Object.values(model).some(({ ports }) => ports.includes(port));
        assert.equal(claimIndex.needsRule('sg-nodes', rule(port)), isNeeded);
        assert.equal(claimIndex.needsGroup(`sg-${port}`), isNeeded);
        assert.ok(!claimIndex.needsRule('sg-other', rule(port)));
      }
      for (const key of KEYS) {
        assert.equal(claimIndex.hasCommitted('service', key), model[key]?.committed ?? false);
        assert.equal(claimIndex.hasCommitted('balancer', `lb-${key}`), model[key]?.committed ?? false);
      }
    });
  });

  it('reports a commit as a change only when something has changed', () => {
    const claimIndex = new ClaimIndex();
    const news = [[1, 2], [2, 1], [1], [1]].map((ports) => claimIndex.commit('a', stakeOf('a', ports)));
    assert.deepEqual(news, [true, false, true, false]);
  });
});
