import assert from 'node:assert/strict';
import { packInstanceLists, unpackInstanceList } from '../../../src/cloud/drivers/aws/instance-lists.ts';

const list = (gap: string, ...ids: string[]) =>
  `<Instances>${ids.map((id) => `${gap}<member>${gap}<InstanceId>${id}</InstanceId>${gap}</member>`).join('')}</Instances>`;

describe('packed instance lists', () => {
  for (const [layout, gap] of [
    ['compact', ''],
    ['indented', '\n    '],
  ]) {
    it(`have one member for each balancer in ${layout} XML, and lose no instance`, () => {
      const packed = packInstanceLists(list(gap, 'i-1', 'i-2', 'i-3') + list(gap) + list(gap, 'i-4'));
      const members = [...packed.matchAll(/<InstanceId>(.*?)</g)].map(([, InstanceId]) => ({ InstanceId }));
      assert.deepEqual(
        members.map((member) => unpackInstanceList([member])),
        [['i-1', 'i-2', 'i-3'], ['i-4']],
      );
    });
  }
});
