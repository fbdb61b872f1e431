import assert from 'node:assert/strict';
import { Store } from '../../../src/kube/store.ts';

const at = (version: number, uid = 'old') => ({
  kind: 'Node',
  metadata: { name: 'n', uid, resourceVersion: String(version), labels: { state: `${uid}@${version}` } },
});

/** A store that has listed version 9, and the states that it has announced since. */
async function syncedStore() {
  const announced = [];
  const store = new Store((_, after) => announced.push(after?.metadata.labels.state ?? 'gone'));
  await store.replace(async () => [at(9)]);
  announced.length = 0;
  return { store, announced };
}

// Orderings that a real server produces too rarely to test end to end.
describe('Store', () => {
  it('keeps a write that overtakes a list', async () => {
    const { store, announced } = await syncedStore();
    await store.replace(async () => {
      store.ownUpdate(at(11));
      return [at(10)];
    });
    store.watchedUpdate(at(11));
    assert.deepEqual([announced, store.list()], [['old@11'], [at(11)]]);
  });

  it('keeps a deletion that overtakes a list', async () => {
    const { store, announced } = await syncedStore();
    await store.replace(async () => {
      store.ownDeletion(at(9));
      return [at(9)];
    });
    store.watchedUpdate(at(10));
    store.watchedDeletion(at(11));
    assert.deepEqual([announced, store.list()], [['gone'], []]);
  });

  it('follows a list back in time, as after a restore of etcd', async () => {
    const { store, announced } = await syncedStore();
    store.ownUpdate(at(20));
    await store.replace(async () => [at(5)]);
    store.watchedUpdate(at(6));
    assert.deepEqual(announced, ['old@20', 'old@5', 'old@6']);
  });

  it('does not let a late reply restore a deleted object or change its replacement', async () => {
    const { store, announced } = await syncedStore();
    store.watchedDeletion(at(11));
    store.ownUpdate(at(10));
    store.watchedUpdate(at(12, 'new'));
    store.ownUpdate(at(10));
    store.ownDeletion(at(10));
    assert.deepEqual([announced, store.list()], [['gone', 'new@12'], [at(12, 'new')]]);
  });

  it('ignores a reply that the watch has overtaken', async () => {
    const { store, announced } = await syncedStore();
    store.watchedUpdate(at(11));
    store.ownUpdate(at(10));
    assert.deepEqual(announced, ['old@11']);
  });
});
