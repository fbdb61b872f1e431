import assert from 'node:assert/strict';
import { tolerate } from '../../sandbox/control-plane/admin-client.ts';
import { isConflict, isNotFound } from '../../src/kube/errors.ts';
import { EventRecorder } from '../../src/kube/events.ts';
import { customResource, keyOf } from '../../src/kube/objects.ts';
import { ObjectWriter } from '../../src/kube/writer.ts';
import { eventually } from '../support/eventually.ts';
import { afterTest } from '../support/teardown.ts';
import { kubeFixture } from './kube-fixture.ts';

const GROUP = 'test.outrigger.ccm';
const OURS = `${GROUP}/ours`;
const THEIRS = 'example.com/theirs';
const ANY_OBJECT = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };

/** Installs a CRD, and caches one object of it. `admin` is another writer, with paths spelled by hand. */
async function withCrd(kind: string, namespaced: boolean, settings = {}) {
  const fixture = await kubeFixture();
  const { kube, ctx } = fixture;
  const plural = `${kind.toLowerCase()}s`;
  const version = { name: 'v1alpha1', served: true, storage: true, subresources: { status: {} } };
  await kube
    .request('POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', {
      metadata: { name: `${plural}.${GROUP}` },
      spec: {
        group: GROUP,
        names: { kind, plural },
        scope: namespaced ? 'Namespaced' : 'Cluster',
        versions: [{ ...version, schema: { openAPIV3Schema: ANY_OBJECT } }],
      },
    })
    .catch(tolerate(409));

  const direct = await fixture.connectDirectly();
  const pathIn = (namespace = 'default') =>
    `/apis/${GROUP}/v1alpha1${namespaced ? `/namespaces/${namespace}` : ''}/${plural}`;
  const admin = {
    async create(name: string, namespace?: string) {
      const body = {
        apiVersion: `${GROUP}/v1alpha1`,
        kind,
        metadata: { name },
        spec: { size: 1, zone: 'a' },
      };
      await direct.create(ctx, pathIn(namespace), body);
      afterTest(async () => {
        const path = `${pathIn(namespace)}/${name}`;
        await direct
          .patch(ctx, path, { metadata: { finalizers: null } }, 'merge')
          .then(() => direct.delete(ctx, path))
          .catch((error) => assert.ok(isNotFound(error), error));
      });
    },
    get: () => direct.get(ctx, `${pathIn()}/a`),
    patch: (patch: object) => direct.patch(ctx, `${pathIn()}/a`, patch, 'merge'),
    delete: () => direct.delete(ctx, `${pathIn()}/a`),
  };
  // A new CRD takes a moment to be served.
  await eventually(() => admin.create('a'));

  const resource = customResource({ group: GROUP, version: 'v1alpha1', plural, kind, namespaced });
  const { cache, changes } = await fixture.startCache(resource, settings);
  const key = namespaced ? 'default/a' : 'a';
  const writer = new ObjectWriter(direct, cache);
  return { ...fixture, admin, cache, changes, key, writer, object: cache.get(key) };
}

for (const [kind, namespaced] of [
  ['Widget', true],
  ['Gadget', false],
] as const) {
  describe(`a ${namespaced ? 'namespaced' : 'cluster-scoped'} custom resource`, () => {
    it('is listed and watched', async () => {
      const { admin, cache, changes, key, object } = await withCrd(kind, namespaced);
      assert.deepEqual(object.spec, { size: 1, zone: 'a' });
      await admin.patch({ spec: { size: 2 } });
      await eventually(() => assert.equal(cache.get(key).spec.size, 2));
      await admin.delete();
      await admin.create('a');
      await eventually(() => assert.deepEqual(changes, [`~${key}`, `-${key}`, `+${key}`]));
    });

    it('is patched, in its spec and in its status, and deleted', async () => {
      const { ctx, relay, admin, cache, key, writer, object } = await withCrd(kind, namespaced);
      relay.refuse();
      const resized = await writer.patch(ctx, object, { spec: { size: 3 } });
      await writer.patch(ctx, resized, { status: { phase: 'Ready' } }, { subresource: 'status' });
      for (const { spec, status } of [await admin.get(), cache.get(key)])
        assert.deepEqual([spec, status], [{ size: 3, zone: 'a' }, { phase: 'Ready' }]);
      await writer.delete(ctx, object);
      assert.equal(cache.get(key), undefined);
      await assert.rejects(admin.get(), isNotFound);
    });

    it('takes no write that was meant for an earlier object of its name', async () => {
      const { ctx, admin, writer, object } = await withCrd(kind, namespaced);
      await admin.delete();
      await admin.create('a');
      const successor = await admin.get();
      await assert.rejects(writer.patch(ctx, object, { spec: { size: 3 } }), isConflict);
      const status = { phase: 'Ready' };
      await assert.rejects(writer.patch(ctx, object, { status }, { subresource: 'status' }), isConflict);
      await assert.rejects(writer.addFinalizer(ctx, object, OURS), isConflict);
      await assert.rejects(writer.delete(ctx, object), isConflict);
      assert.deepEqual(await admin.get(), successor);
    });

    it("never loses another writer's finalizer", async () => {
      const { ctx, admin, cache, key, writer, object } = await withCrd(kind, namespaced);
      const cachedWith = async (...finalizers: string[]) => {
        await eventually(() => assert.deepEqual(cache.get(key).metadata.finalizers, finalizers));
        return cache.get(key);
      };
      await admin.patch({ metadata: { finalizers: [THEIRS] } });
      await assert.rejects(writer.addFinalizer(ctx, object, OURS), isConflict);
      const finalized = await writer.addFinalizer(ctx, await cachedWith(THEIRS), OURS);

      await admin.patch({ metadata: { finalizers: [THEIRS, OURS, `${THEIRS}-too`] } });
      await assert.rejects(writer.removeFinalizer(ctx, finalized, OURS), isConflict);
      await writer.removeFinalizer(ctx, await cachedWith(THEIRS, OURS, `${THEIRS}-too`), OURS);
      assert.deepEqual((await admin.get()).metadata.finalizers, [THEIRS, `${THEIRS}-too`]);
    });

    it('outlives its deletion until its last finalizer is removed', async () => {
      const { ctx, relay, admin, cache, key, writer, object } = await withCrd(kind, namespaced);
      relay.refuse();
      await writer.delete(ctx, await writer.addFinalizer(ctx, object, OURS));
      assert.ok(cache.get(key).metadata.deletionTimestamp);
      await writer.removeFinalizer(ctx, cache.get(key), OURS);
      assert.equal(cache.get(key), undefined);
      await assert.rejects(admin.get(), isNotFound);
    });

    it('can be the subject of an event', async () => {
      const { kube, client, ctx, log, object } = await withCrd(kind, namespaced);
      const recorder = new EventRecorder(client, 'test', ctx.signal, log);
      recorder.normal(object, 'Seen', 'It was seen.');
      await recorder.flushed();
      const [{ involvedObject }] = await kube.events(object);
      assert.deepEqual([involvedObject.apiVersion, involvedObject.kind], [`${GROUP}/v1alpha1`, kind]);
    });
  });
}

describe('a cache of one namespace', () => {
  it('neither lists nor watches the others', async () => {
    const { admin, cache, changes } = await withCrd('Widget', true, { namespace: 'kube-system' });
    await admin.create('b');
    await admin.create('c', 'kube-system');
    await eventually(() => assert.deepEqual(changes, ['+kube-system/c']));
    assert.deepEqual(cache.list().map(keyOf), ['kube-system/c']);
  });
});
