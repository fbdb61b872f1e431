import assert from 'node:assert/strict';
import { isConflict } from '../../src/kube/client.ts';
import { NODES, SERVICES } from '../../src/kube/objects.ts';
import { ObjectWriter } from '../../src/kube/writer.ts';
import { eventually } from '../support/eventually.ts';
import { kubeFixture } from './kube-fixture.ts';

const FINALIZER = 'service.kubernetes.io/load-balancer-cleanup';
const labelled = (labels: object) => ({ metadata: { labels } });

/** A cache of one object, whose watch hears nothing more until `catchUp`, and a writer that gets through. */
async function laggingCache(resource, metadata = {}) {
  const fixture = await kubeFixture();
  const create = resource === NODES ? fixture.createNode : fixture.createService;
  const key = resource === NODES ? 'a' : 'default/a';
  await create('a', metadata);
  const { cache, changes } = await fixture.startCache(resource);
  const writer = new ObjectWriter(await fixture.connectDirectly(), cache);
  fixture.relay.refuse();

  async function catchUp() {
    fixture.relay.resume();
    await create('marker');
    await eventually(() => assert.match(changes.at(-1), /marker$/));
    changes.pop();
  }
  return { ...fixture, cache, changes, writer, create, key, object: cache.get(key), catchUp };
}

describe('ObjectWriter', () => {
  it("shows a write at once, with others' changes, and is not reverted by a late watch event", async () => {
    const { kube, ctx, cache, changes, writer, object, catchUp } = await laggingCache(NODES);
    await kube.patch('nodes', 'a', labelled({ theirs: '1' }));
    const written = await writer.patch(ctx, object, labelled({ ours: '1' }));
    assert.deepEqual(written.metadata.labels, { ours: '1', theirs: '1' });
    assert.deepEqual([cache.get('a'), changes], [written, ['~a']]);
    await catchUp();
    assert.deepEqual([cache.get('a'), changes], [written, ['~a']]);
  });

  it('leaves alone the fields that the cache drops', async () => {
    const { kube, ctx, writer, object } = await laggingCache(NODES, { annotations: { unknown: 'kept' } });
    await kube.patchStatus('nodes', 'a', { conditions: [{ type: 'DiskPressure', status: 'False' }] });
    const conditions = [{ type: 'NetworkUnavailable', status: 'False' }];
    await writer.patch(ctx, object, { status: { conditions } }, { subresource: 'status' });
    const { metadata, status } = await kube.node('a');
    assert.deepEqual(metadata.annotations, { unknown: 'kept' });
    assert.deepEqual(status.conditions.map(({ type }) => type).sort(), [
      'DiskPressure',
      'NetworkUnavailable',
    ]);
  });

  it('replaces a whole list by merge patch', async () => {
    const { kube, ctx, writer, object } = await laggingCache(NODES);
    await kube.patchStatus('nodes', 'a', { addresses: [{ type: 'Hostname', address: 'a' }] });
    const addresses = ['10.0.0.1', '10.0.0.2'].map((address) => ({ type: 'InternalIP', address }));
    const written = await writer.patch(
      ctx,
      object,
      { status: { addresses } },
      { subresource: 'status', type: 'merge' },
    );
    assert.deepEqual(written.status.addresses, addresses);
  });

  for (const [resource, status] of [
    [NODES, { addresses: [{ type: 'InternalIP', address: '10.0.0.1' }] }],
    [SERVICES, { loadBalancer: { ingress: [{ hostname: 'lb.example' }] } }],
  ] as const) {
    it(`refuses every write to a ${resource.kind} that was replaced`, async () => {
      const { kube, ctx, writer, object, key, create } = await laggingCache(resource);
      await kube.delete(resource.plural, key);
      const successor = await create('a');
      for (const type of ['strategic', 'merge'] as const) {
        await assert.rejects(writer.patch(ctx, object, labelled({ ours: '1' }), { type }), isConflict);
        await assert.rejects(
          writer.patch(ctx, object, { status }, { type, subresource: 'status' }),
          isConflict,
        );
      }
      await assert.rejects(writer.delete(ctx, object), isConflict);
      assert.deepEqual(await kube.get(resource.plural, key), successor);
    });

    it(`refuses an \`unchanged\` write to a ${resource.kind} that has changed`, async () => {
      const { kube, ctx, writer, object, key } = await laggingCache(resource);
      const unchanged = true;
      const current = await writer.patch(ctx, object, labelled({ first: '1' }), { unchanged });
      await assert.rejects(writer.patch(ctx, object, labelled({ second: '1' }), { unchanged }), isConflict);
      await assert.rejects(
        writer.patch(ctx, object, { status }, { unchanged, subresource: 'status' }),
        isConflict,
      );
      await assert.rejects(writer.delete(ctx, object, { unchanged }), isConflict);
      await writer.delete(ctx, current, { unchanged });
      assert.equal(await kube.find(resource.plural, key), undefined);
    });

    it(`keeps the finalizer that another writer gave a ${resource.kind} meanwhile`, async () => {
      const { kube, ctx, writer, object, key } = await laggingCache(resource);
      const finalizers = async () => (await kube.get(resource.plural, key)).metadata.finalizers.sort();
      await kube.patch(resource.plural, key, { metadata: { finalizers: ['example.com/theirs'] } });
      await writer.addFinalizer(ctx, object, FINALIZER);
      assert.deepEqual(await finalizers(), ['example.com/theirs', FINALIZER]);
      await writer.removeFinalizer(ctx, object, FINALIZER);
      assert.deepEqual(await finalizers(), ['example.com/theirs']);
    });

    it(`forgets a deleted ${resource.kind} at once, and for good`, async () => {
      const { kube, ctx, cache, changes, writer, object, key, create, catchUp } =
        await laggingCache(resource);
      await kube.patch(resource.plural, key, labelled({ theirs: '1' }));
      await writer.delete(ctx, object);
      assert.equal(cache.get(key), undefined);
      await create('a');
      await catchUp();
      assert.deepEqual(changes, [`-${key}`, `+${key}`]);
    });
  }

  it('keeps an object that a finalizer holds, and forgets it with the last one', async () => {
    const { kube, ctx, cache, changes, writer, object, key, catchUp } = await laggingCache(SERVICES, {
      finalizers: [FINALIZER],
    });
    await writer.delete(ctx, object);
    assert.ok(cache.get(key).metadata.deletionTimestamp);
    await writer.removeFinalizer(ctx, cache.get(key), FINALIZER);
    assert.deepEqual([cache.get(key), await kube.find('services', key)], [undefined, undefined]);
    await catchUp();
    assert.deepEqual(changes, [`~${key}`, `-${key}`]);
  });

  it('calls it a conflict when a finalizer comes too late, but not when a patch is wrong', async () => {
    const { kube, ctx, writer, object, key } = await laggingCache(SERVICES, {
      finalizers: ['example.com/theirs'],
    });
    await kube.delete('services', key);
    await assert.rejects(writer.addFinalizer(ctx, object, FINALIZER), isConflict);
    await assert.rejects(writer.patch(ctx, object, labelled({ 'not a key': '1' })), { status: 422 });
  });
});
