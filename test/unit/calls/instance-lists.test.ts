import assert from 'node:assert/strict';
import {
  packHealthList,
  packInstanceLists,
  unpackIds,
} from '../../../src/cloud/drivers/aws/instance-lists.ts';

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
        members.map((member) => unpackIds(member.InstanceId)),
        [['i-1', 'i-2', 'i-3'], ['i-4']],
      );
    });
  }
});

describe('a packed list of backend health', () => {
  for (const [name, member] of Object.entries({
    InstanceStates: (id, state) => `<member><InstanceId>${id}</InstanceId><State>${state}</State></member>`,
    TargetHealthDescriptions: (id, state) =>
      `<member><Target><Id>${id}</Id><Port>80</Port></Target><TargetHealth><State>${state}</State></TargetHealth></member>`,
  })) {
    it(`has one member for each state in ${name}`, () => {
      const reply = (...members) => `<Result><${name}>${members.join('')}</${name}></Result>`;
      assert.equal(
        packHealthList(reply(member('i-1', 'up'), member('i-2', '$& down'), member('i-3', 'up'))),
        reply(member('i-1,i-3', 'up'), member('i-2', '$& down')),
      );
      assert.equal(packHealthList(reply()), reply());
    });
  }
});
