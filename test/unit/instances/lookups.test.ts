import assert from 'node:assert/strict';
import { CloudError } from '../../../src/cloud/calls/cloud-error.ts';
import { Instances } from '../../../src/cloud/inventory/instances.ts';
import { CACHED, FRESH } from '../../../src/cloud/inventory/list-cache.ts';
import { Topology } from '../../../src/cloud/inventory/topology.ts';
import { virtualTime } from '../calls/virtual-time.ts';
import { ctx, instance } from './fixture.ts';

const LAG_MS = 5000;

describe('Instances', () => {
  function setUp(count: number) {
    const running = Array.from({ length: count }, (_, index) => instance({ id: `i-${index}` }));
    const cloud = { running, calls: [], latencyMs: 100 };
    const answer = async (call: string, instances) => {
      cloud.calls.push(call);
      await new Promise((resolve) => setTimeout(resolve, cloud.latencyMs));
      return instances;
    };
    const source = {
      inNetwork: () => answer('list', cloud.running),
      withIds: (_, ids) =>
        answer(
          'ids',
          cloud.running.filter(({ id }) => ids.includes(id)),
        ),
    };
    return { cloud, instances: new Instances(source, LAG_MS), ...virtualTime() };
  }

  it('switches to a full list when lookups by ID keep coming', async () => {
    const { cloud, instances, finish } = setUp(50);
    for (const { id } of cloud.running) assert.ok((await finish(instances.byId(ctx, [id], 10_000))).has(id));
    assert.deepEqual(cloud.calls, ['ids', 'ids', 'list']);
  });

  it('keeps a slow sweep from delaying a new Node, or overwriting what was read after it', async () => {
    const { cloud, instances, advance, finish } = setUp(1);
    cloud.latencyMs = 3000;
    const sweep = instances.byId({ ...ctx, priority: 'background' }, ['i-0'], FRESH);
    await advance(500);
    Object.assign(cloud, { latencyMs: 100, running: [instance({ id: 'i-0', type: 'newer' })] });
    assert.equal(
      await finish(
        Promise.race([sweep.then(() => 'sweep'), instances.byId(ctx, ['i-0'], FRESH).then(() => 'new')]),
      ),
      'new',
    );
    await finish(sweep);
    assert.equal((await instances.byId(ctx, ['i-0'], CACHED)).get('i-0').type, 'newer');
  });

  it('trusts its own write over a lagging read, but not for ever', async () => {
    const { instances, advance, finish } = setUp(1);
    const isChecked = async () => (await finish(instances.all(ctx, FRESH)))[0].sourceDestCheck;
    instances.record('i-0', { sourceDestCheck: false });
    assert.equal(await isChecked(), false);
    await advance(LAG_MS);
    assert.equal(await isChecked(), true);
  });
});

describe('Topology', () => {
  function setUp(answer: (ids: string[]) => object[]) {
    const { advance, finish } = virtualTime();
    const asked = [];
    const run = async (_, __, { ids }) => {
      asked.push(ids.length);
      return new Map(answer(ids));
    };
    const topology = new Topology({ run, capabilities: new Map() });
    const ask = (ids: string[], isExpected: boolean) =>
      finish(Promise.all(ids.map((id) => topology.layersOf(ctx, instance({ id }), isExpected))));
    return { asked, ask, advance };
  }
  const many = Array.from({ length: 250 }, (_, index) => `i-${index}`);

  it('learns from one batch that a type has none', async () => {
    const { asked, ask } = setUp(() => []);
    await ask(many, false);
    await ask(['i-later'], false);
    assert.deepEqual(asked, [100]);
  });

  it('asks about every instance of an expected type, and once about one without an answer', async () => {
    const { asked, ask } = setUp((ids) => (ids.includes('i-249') ? [['i-249', ['top']]] : []));
    assert.deepEqual((await ask(many, true)).slice(-2), [[], ['top']]);
    await ask(['i-0'], true);
    assert.deepEqual(asked, [100, 100, 50]);
  });

  it('skips lookups for a day after the call turns out to be unsupported', async () => {
    const { asked, ask, advance } = setUp(() => {
      throw new CloudError('', 'invalid', 'UnsupportedOperation');
    });
    assert.deepEqual([await ask(['i-1'], true), await ask(['i-2'], true), asked], [[[]], [[]], [1]]);
    await advance(25 * 60 * 60_000);
    await ask(['i-2'], true);
    assert.deepEqual(asked, [1, 1]);
  });
});
