import assert from 'node:assert/strict';
import { pino } from 'pino';
import { AUTOSCALER_FLAGS } from '../../../src/cli/autoscaler.ts';
import { AWAITING_PREDECESSOR, NO_CAPACITY } from '../../../src/pools/api/machines.ts';
import { groupOfNode, instancesOf } from '../../../src/pools/autoscaler/answers.ts';
import { planDecrease, planDeletion, planIncrease } from '../../../src/pools/autoscaler/plans.ts';
import { Scaler } from '../../../src/pools/autoscaler/scaler.ts';
import { Snapshot } from '../../../src/pools/autoscaler/snapshot.ts';
import { templateNodeOf } from '../../../src/pools/autoscaler/template-node.ts';
import { NodeIndex } from '../../../src/pools/api/node-index.ts';

const DELETED = { deletionTimestamp: '2026-01-01T00:00:00Z' };
const NO_NODES = new NodeIndex([]);

const pool = (minSize = 0, metadata = {}) => ({
  metadata: { name: 'a', ...metadata },
  spec: { minSize, maxSize: 4, template: { instanceTypes: ['odd.large'] } },
});

function machine(name: string, status?: object, providerID?: string) {
  const [owner, slot] = name.split('-');
  return { metadata: { name }, spec: { pool: owner, slot: Number(slot), providerID }, status };
}

const idOf = (name: string) => `aws:///zone/i-${name.replaceAll('-', '')}`;
const running = (name: string) => machine(name, { phase: 'Running' }, idOf(name));
const because = (phase: string, reason: string) => ({
  phase,
  conditions: [{ type: 'Ready', reason, message: 'why' }],
});
const stuck = (name: string) => machine(name, because('Pending', NO_CAPACITY));
const deleted = (object) => ({ ...object, metadata: { ...object.metadata, ...DELETED } });
const group = (machines: object[], minSize = 0) => new Snapshot([pool(minSize)], machines).group('a');
const names = (machines) => machines.map(({ metadata }) => metadata.name);
const refs = (...ids: string[]) => ids.map((providerID) => ({ providerID, name: 'node' }));
const nodesWith = (providerID: string) =>
  new NodeIndex([{ metadata: { uid: '1' }, spec: { providerID }, status: { conditions: [] } }]);

/** The names that a plan deletes, or the code of its refusal. */
function outcomeOf(plan: () => object[]) {
  try {
    return names(plan());
  } catch (error) {
    return error.code ?? error;
  }
}

describe('the autoscaler', () => {
  describe('reports', () => {
    for (const [what, subject, state, code, errorClass] of [
      ['a new Machine', machine('a-0-1'), 'Creating'],
      ['a successor that waits', machine('a-0-1', because('Pending', AWAITING_PREDECESSOR)), 'Creating'],
      ['a booting Machine', machine('a-0-1', because('Booting', 'WaitingForNode')), 'Creating'],
      ['a lack of capacity', stuck('a-0-1'), 'Creating', NO_CAPACITY, 1],
      ['another obstacle', machine('a-0-1', because('Pending', 'NoImage')), 'Creating', 'NoImage', 99],
      ['a Failed Machine', machine('a-0-1', because('Failed', 'NoJoin')), 'Creating', 'NoJoin', 99],
      ['a failure without a reason', machine('a-0-1', { phase: 'Failed' }), 'Creating', 'Failed', 99],
      ['a running Machine', running('a-0-1'), 'Running'],
      ['a restored Machine', machine('a-0-1', undefined, idOf('a-0-1')), 'Running'],
      ['a deleted Machine', deleted(stuck('a-0-1')), 'Deleting'],
    ]) {
      it(`${what} as ${state}, with ${code ?? 'no error'}`, () => {
        const [{ status }] = instancesOf(group([subject]), NO_NODES);
        assert.deepEqual(
          [status.instanceState, status.errorInfo?.errorCode, status.errorInfo?.instanceErrorClass],
          [`instance${state}`, code, errorClass],
        );
      });
    }

    it('no more errors than the client may delete', () => {
      const errors = (minSize: number) =>
        instancesOf(group(['a-0-1', 'a-1-1', 'a-2-1'].map(stuck), minSize), NO_NODES).map(({ status }) =>
          Number('errorInfo' in status),
        );
      assert.deepEqual([0, 2, 3, 4].map(errors), [
        [1, 1, 1],
        [0, 0, 1],
        [0, 0, 0],
        [0, 0, 0],
      ]);
    });

    it("each slot's eldest and its deleted Machines, under the Node's own spelling", () => {
      const machines = [deleted(running('a-0-9')), running('a-0-10'), running('a-0-11'), machine('a-1-1')];
      assert.deepEqual(
        instancesOf(group([...machines, running('b-0-1')]), nodesWith('osc://i-a010')).map(({ id }) => id),
        [idOf('a-0-9'), 'osc://i-a010', 'outrigger:///a-1-1'],
      );
    });

    it('the group of a Machine by any of its IDs, and none for anything else', () => {
      const pools = [pool(), pool(0, { name: 'b', ...DELETED })];
      const snapshot = new Snapshot(pools, ['a-0-1', 'b-0-1', 'c-0-1'].map(running));
      for (const id of [idOf('a-0-1'), 'osc://i-a01', 'outrigger:///a-0-1'])
        assert.equal(groupOfNode(snapshot, id)?.id, 'a', id);
      for (const id of ['', 'a-0-1', 'aws:///i-f', idOf('b-0-1'), idOf('c-0-1')])
        assert.equal(groupOfNode(snapshot, id), undefined, id);
      assert.throws(() => snapshot.group('b'), { code: 'NOT_FOUND' });
    });

    it('no template for a type of unknown size', () => {
      assert.throws(() => templateNodeOf(pool()), { code: 'UNIMPLEMENTED', message: /odd\.large/ });
    });
  });

  it('grows up to maxSize, counting slots', () => {
    const two = group([running('a-0-1'), running('a-0-2'), deleted(running('a-1-1')), machine('a-2-1')]);
    assert.equal(planIncrease(two, 2), 4);
    assert.throws(() => planIncrease(two, 3), { code: 'FAILED_PRECONDITION' });
    for (const delta of [0, -1]) assert.throws(() => planIncrease(two, delta), { code: 'INVALID_ARGUMENT' });
  });

  describe('lowers the target size', () => {
    for (const [what, machines, delta, expected, minSize] of [
      ['from the highest slot', [stuck('a-0-1'), stuck('a-1-1'), running('a-2-1')], -1, ['a-1-1']],
      ['after a refused launch', [machine('a-0-1', { launch: { refusal: 'No' } })], -1, ['a-0-1']],
      ['not during a launch', [machine('a-0-1', { launch: {} })], -1, 'FAILED_PRECONDITION'],
      ['not by a successor', [running('a-0-1'), stuck('a-0-2')], -1, 'FAILED_PRECONDITION'],
      ['not while an elder drains', [deleted(running('a-0-1')), stuck('a-0-2')], -1, 'FAILED_PRECONDITION'],
      ['not in part', [stuck('a-0-1'), running('a-1-1')], -2, 'FAILED_PRECONDITION'],
      ['not below minSize', [stuck('a-0-1')], -1, 'FAILED_PRECONDITION', 1],
      ['not by 0', [stuck('a-0-1')], 0, 'INVALID_ARGUMENT'],
    ]) {
      it(what, () =>
        assert.deepEqual(
          outcomeOf(() => planDecrease(group(machines, minSize), delta)),
          expected,
        ),
      );
    }
  });

  describe('deletes', () => {
    const machines = [
      ...['a-0-1', 'a-0-2', 'a-1-1', 'a-2-2', 'b-0-1'].map(running),
      deleted(running('a-2-1')),
    ];
    for (const [what, ids, expected, minSize] of [
      ['a Machine that is named twice, once', [idOf('a-1-1'), 'outrigger:///a-1-1'], ['a-1-1'], 2],
      ['a successor, even at minSize', [idOf('a-0-2')], ['a-0-2'], 3],
      ['nothing for a Machine that is going', [idOf('a-2-1')], [], 4],
      ['nothing for a Machine that is gone', [idOf('a-7-1'), 'outrigger:///a-7-1'], [], 4],
      ['nothing below minSize', [idOf('a-0-1'), idOf('a-1-1')], 'FAILED_PRECONDITION', 2],
      ["nothing beside another pool's Node", [idOf('a-1-1'), idOf('b-0-1')], 'INVALID_ARGUMENT'],
      ['no Node without a Machine', ['aws:///i-f'], 'INVALID_ARGUMENT'],
      ['no Node without a providerID', [''], 'INVALID_ARGUMENT'],
    ]) {
      it(what, () => {
        const snapshot = new Snapshot([pool(minSize)], machines);
        assert.deepEqual(
          outcomeOf(() => planDeletion(snapshot, 'a', refs(...ids), nodesWith('aws:///i-f'))),
          expected,
        );
      });
    }
  });

  describe('when the controller writes at the same time', () => {
    /** Each read gives the next list of Machines, and writes to the names in `conflicts` fail. */
    function scripted(reads: object[][], conflicts: string[] = []) {
      const writes: string[] = [];
      const write =
        (verb: string) =>
        async (_, { metadata: { name } }) => {
          writes.push(`${verb} ${name}`);
          return !conflicts.includes(name);
        };
      const store = {
        read: async () => new Snapshot([pool()], reads.length > 1 ? reads.shift() : reads[0]),
        create: write('create'),
        delete: write('delete'),
        deleteUnchanged: write('delete unchanged'),
      };
      return { writes, scaler: new Scaler(store, NO_NODES, pino({ enabled: false })) };
    }

    it('counts a slot that it filled', async () => {
      const { scaler, writes } = scripted([[], [machine('a-0-1'), machine('a-1-1')]], ['a-0-1']);
      await scaler.increase({}, 'a', 2);
      assert.deepEqual(writes, ['create a-0-1', 'create a-1-1']);
    });

    it('gives up on a name that stays taken', async () => {
      await assert.rejects(scripted([[]], ['a-0-1']).scaler.increase({}, 'a', 1), { code: 'ABORTED' });
    });

    it('deletes successors first, and then one that came late', async () => {
      const { scaler, writes } = scripted([[running('a-0-1'), running('a-0-2')], [machine('a-0-3')], []]);
      await scaler.deleteNodes({}, 'a', refs(idOf('a-0-1')));
      assert.deepEqual(writes, ['delete a-0-2', 'delete a-0-1', 'delete a-0-3']);
    });

    it('gives up another slot in place of one that began to launch', async () => {
      const launching = machine('a-1-1', { launch: {} });
      const reads = [[stuck('a-0-1'), stuck('a-1-1')], [stuck('a-0-1'), launching], [launching]];
      const { scaler, writes } = scripted(reads, ['a-1-1']);
      await scaler.decrease({}, 'a', -1);
      assert.deepEqual(writes, ['delete unchanged a-1-1', 'delete unchanged a-0-1']);
    });
  });

  it('takes only a loopback address', () => {
    const { parse } = AUTOSCALER_FLAGS.address.type;
    for (const address of ['127.0.0.1:1', '127.1.2.3:65535', '[::1]:8086'])
      assert.equal(parse(address), address);
    assert.equal(parse('localhost:8086'), '127.0.0.1:8086');
    for (const address of [':8086', '0.0.0.0:8086', '[::]:8086', '10.0.0.1:8086', '127.example.com:8086'])
      assert.throws(() => parse(address), /loopback.*not authenticated/, address);
    for (const address of ['', '127.0.0.1', '127.0.0.1:0', '127.0.0.1:65536'])
      assert.throws(() => parse(address), /an IP and a port/, address);
  });
});
