import assert from 'node:assert/strict';
import { SHUTDOWN_TAINT } from '../../../src/instances/lifecycle-plan.ts';
import { previewNodes } from '../../../src/instances/preview.ts';
import { NODES } from '../../../src/kube/objects.ts';

const ctx = { signal: new AbortController().signal, priority: 'urgent' };
const absent = {
  kind: 'unlisted',
  isLocalProviderId: true,
  seesOthers: true,
  nodeAgeMs: 3_600_000,
  missingForMs: 0,
};

describe('the preview of a Node that is not Ready', () => {
  for (const [title, finding, steps, levels] of [
    ['shows nothing while its instance runs', { kind: 'exists' }, [], []],
    ['shows the taint for a stopped instance', { kind: 'stopped' }, [`set-taints ${SHUTDOWN_TAINT}`], []],
    ['shows the deletion that a second read would confirm', absent, ['delete-node'], []],
    ['shows no deletion for a young one', { ...absent, nodeAgeMs: 1000 }, [], ['notice']],
    ['is incomplete if the cloud does not answer', { kind: 'error', why: 'Denied.' }, [], ['unknown']],
  ]) {
    it(title, async () => {
      const checker = { chooseSampleNodes: () => undefined, check: async () => finding };
      const node = NODES.trim({ metadata: { name: 'n1', uid: 'u1' } });
      const { previews, nodesAfter } = await previewNodes(ctx, [node], { checker });
      const [preview] = previews;
      assert.deepEqual(
        preview.steps.map(({ action, change }) => [action.kind, change.after].join(' ').trim()),
        steps,
      );
      assert.deepEqual(
        preview.remarks.map(({ level }) => level),
        levels,
      );
      assert.equal(nodesAfter.length, steps.includes('delete-node') ? 0 : 1);
    });
  }
});
