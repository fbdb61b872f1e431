import assert from 'node:assert/strict';
import { planLifecycle, SHUTDOWN_TAINT } from '../../../src/instances/lifecycle-plan.ts';
import { node } from './fixture.ts';

describe('planLifecycle', () => {
  const ready = { conditions: [{ type: 'Ready', status: 'True' }] };
  const tainted = { taints: [{ key: SHUTDOWN_TAINT, effect: 'NoSchedule' }] };
  const gone = {
    kind: 'unlisted',
    isLocalProviderId: true,
    seesOthers: true,
    nodeAgeMs: 300_001,
    missingForMs: 60_000,
  };

  for (const [title, current, finding, expected] of [
    ['a Ready Node, whatever the cloud says', ready, { kind: 'terminated' }, undefined],
    ['a Ready Node with the taint', { ...ready, ...tainted }, undefined, 'set-taints'],
    ['a stopped machine', {}, { kind: 'stopped' }, 'set-taints'],
    ['a stopped machine whose Node has the taint', tainted, { kind: 'stopped' }, undefined],
    ['a machine that is starting again', tainted, { kind: 'exists' }, undefined],
    ['a terminated machine', {}, { kind: 'terminated' }, 'delete'],
    ['an error', {}, { kind: 'error', why: '' }, 'CloudError'],
    ['no match', {}, { kind: 'unmatched', why: '' }, 'Unmatched'],
    ['a proven absence', {}, gone, 'delete'],
    ['an absence from elsewhere', {}, { ...gone, isLocalProviderId: false }, 'ForeignProviderID'],
    ['an absence of everything', {}, { ...gone, seesOthers: false }, 'NoInstanceVisible'],
    ['an absence at five minutes of age', {}, { ...gone, nodeAgeMs: 300_000 }, 'YoungNode'],
    ['an absence of under a minute', {}, { ...gone, missingForMs: 59_999 }, 'Unconfirmed'],
  ] as const) {
    it(`answers ${title} with ${expected ?? 'nothing'}`, () => {
      const step = planLifecycle(node(current), finding);
      assert.equal(step?.kind === 'keep' ? step.reason : step?.kind, expected);
    });
  }
});
