import assert from 'node:assert/strict';
import { mock } from 'node:test';
import { startControlPlane } from '../../sandbox/control-plane/control-plane.ts';
import { UserError } from '../../src/base/errors.ts';
import { NODES, SERVICES } from '../../src/kube/objects.ts';
import { WatchCache } from '../../src/kube/watch-cache.ts';
import { foreignEnvironment } from '../support/environment.ts';
import { eventually } from '../support/eventually.ts';
import { sharedControlPlane } from '../support/shared-control-plane.ts';
import { afterTest } from '../support/teardown.ts';
import { kubeFixture, tokenWithoutRights } from './kube-fixture.ts';

const ready = (status: string, lastHeartbeatTime: string) => ({
  conditions: [
    { type: 'Ready', status, lastHeartbeatTime },
    { type: 'DiskPressure', status: 'False', lastHeartbeatTime },
  ],
  images: [{ names: [lastHeartbeatTime] }],
});

function withoutJitter() {
  const random = mock.method(Math, 'random', () => 0);
  afterTest(() => random.mock.restore());
}

describe('WatchCache', () => {
  it('lists in pages, then announces each change but not the list', async () => {
    const { kube, client, startCache, createNode } = await kubeFixture();
    await Promise.all([...'abcde'].map((name) => createNode(name)));
    const pages = mock.method(client, 'get').mock;
    const { cache, changes } = await startCache(NODES, { pageSize: 2 });
    assert.deepEqual([cache.list().length, pages.callCount()], [5, 3]);

    await createNode('f');
    await kube.patch('nodes', 'a', { metadata: { labels: { tier: 'web' } } });
    await kube.delete('nodes', 'b');
    await eventually(() => assert.deepEqual(changes, ['+f', '~a', '-b']));
    assert.deepEqual([cache.get('a').metadata.labels, cache.get('b')], [{ tier: 'web' }, undefined]);
  });

  it('holds the same slim Service whether it was listed or watched', async () => {
    const { startCache, createService } = await kubeFixture();
    const watching = await startCache(SERVICES);
    const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': '{}', kept: 'yes' };
    const { metadata, spec } = await createService('web', { annotations });
    const listed = (await startCache(SERVICES)).cache.get('default/web');
    const { uid, resourceVersion, creationTimestamp } = metadata;
    assert.deepEqual(listed, {
      kind: 'Service',
      metadata: {
        ...{ name: 'web', namespace: 'default', uid, resourceVersion, creationTimestamp },
        ...{ labels: {}, annotations: { kept: 'yes' }, finalizers: [] },
      },
      spec: {
        type: 'LoadBalancer',
        ports: [{ protocol: 'TCP', port: 80, nodePort: spec.ports[0].nodePort }],
        loadBalancerSourceRanges: [],
        externalTrafficPolicy: 'Cluster',
        sessionAffinity: 'None',
        ipFamilies: ['IPv4'],
      },
      status: { loadBalancer: { ingress: [] }, conditions: [] },
    });
    await eventually(() => assert.deepEqual(watching.cache.get('default/web'), listed));
  });

  it("keeps up with a kubelet's heartbeats without announcing them", async () => {
    const { kube, startCache, createNode } = await kubeFixture();
    await createNode('a', {}, { status: ready('True', '2030-01-01T00:00:00Z') });
    const { cache, changes } = await startCache(NODES);
    const { metadata } = await kube.patchStatus('nodes', 'a', ready('True', '2030-01-01T00:00:10Z'));
    await eventually(() => assert.equal(cache.get('a').metadata.resourceVersion, metadata.resourceVersion));
    assert.deepEqual(changes, []);
    await kube.patchStatus('nodes', 'a', ready('False', '2030-01-01T00:00:20Z'));
    await eventually(() => assert.deepEqual(changes, ['~a']));
  });

  it('shields the watch and other handlers from one that throws', async () => {
    const { startCache, createNode, messages } = await kubeFixture();
    const { cache } = await startCache(NODES);
    const seen = [];
    cache.onChange(() => assert.fail('a bug'));
    cache.onChange((_, after) => seen.push(after.metadata.name));
    await createNode('a');
    await createNode('b');
    await eventually(() => assert.deepEqual(seen, ['a', 'b']));
    assert.deepEqual(messages(), Array(2).fill('A change handler failed: a bug'));
  });

  for (const [what, token, remedy] of [
    ['right', () => tokenWithoutRights('powerless'), /Grant .* "list" and "watch" on "nodes".*powerless/],
    ['credential', () => 'hunter2', /credentials of the user of --kubeconfig=.* were not accepted/],
  ] as const) {
    it(`names a missing ${what} at start`, async () => {
      const { startCache } = await kubeFixture({ token: await token() });
      await assert.rejects(
        startCache(NODES),
        (error) => error instanceof UserError && remedy.test(error.message),
      );
    });
  }

  it('waits at start for a server that cannot be reached, and says so', async () => {
    const { relay, startCache, createNode, messages } = await kubeFixture();
    await createNode('a');
    relay.refuse();
    const starting = startCache(NODES);
    await eventually(() => assert.match(messages()[1], /Cannot follow nodes.*127.0.0.1:\d+ failed/));
    relay.resume();
    assert.ok((await starting).cache.get('a'));
  });

  it('backs off while the server is away, and stops waiting on abort', async () => {
    const { relay, client, ctx, stop, log, lines } = await kubeFixture();
    relay.refuse();
    const starting = new WatchCache(client, NODES, log, { backoff: { firstMs: 8, maxMs: 60_000 } }).start(
      ctx,
    );
    await eventually(() => assert.ok(lines.length >= 5));
    assert.ok(lines[4].retryInMs >= 96 && lines[4].time - lines[0].time >= 80);
    stop.abort(new Error('shutting down'));
    await assert.rejects(starting, /shutting down/);
  });

  it('notices a connection that has gone silent', async () => {
    const { relay, startCache, createNode, requests, messages } = await kubeFixture({
      requestTimeoutMs: 1000,
    });
    withoutJitter();
    const { cache, changes } = await startCache(NODES, { timeoutSeconds: 1 });
    await eventually(async () => (await requests()) >= 2);
    relay.stall();
    relay.resume();
    await createNode('a');
    await eventually(() => assert.ok(cache.watchAgeMs > 1000));
    await eventually(() => assert.deepEqual(changes, ['+a']));
    assert.ok(cache.watchAgeMs < 1000);
    assert.match(messages().join(), /no complete answer within 2 s/);
  });

  it('treats an idle watch that ends on time as healthy, and renews it on the same connection', async () => {
    const { client, relay, startCache, lines } = await kubeFixture();
    const watches = mock.method(client, 'watch').mock;
    withoutJitter();
    const { cache } = await startCache(NODES, { timeoutSeconds: 1 });
    await eventually(() => assert.equal(watches.callCount(), 2));
    assert.ok(cache.watchAgeMs < 1000);
    assert.deepEqual([relay.accepted, lines], [1, []]);
  });

  it('asks for bookmarks, and does not take one for an object', async () => {
    const { client, startCache, createNode, lines } = await kubeFixture();
    const received = [];
    const watch = client.watch.bind(client);
    client.watch = (ctx, path, options, onEvent) =>
      watch(ctx, path, options, (event) => {
        received.push(event.type);
        onEvent(event);
      });
    withoutJitter();
    // A bookmark is due two seconds before the end of a watch that has seen a change.
    const { cache, changes } = await startCache(NODES, { timeoutSeconds: 3 });
    let changeCount = 0;
    await eventually(async () => {
      await createNode(`n${changeCount++}`);
      assert.ok(received.includes('BOOKMARK'), 'no bookmark came');
    });
    await eventually(() =>
      assert.deepEqual([changes.length, cache.list().length], [changeCount, changeCount]),
    );
    assert.deepEqual(lines, []);
  });

  it('loses nothing over many resets, with one watch, one connection and no new list', async () => {
    const { client, ctx, stop, relay, startCache, createNode } = await kubeFixture();
    const { cache, changes } = await startCache(NODES, { backoff: { firstMs: 1, maxMs: 1 } });
    const lists = mock.method(client, 'get').mock;
    await cache.start(ctx);
    const expected = [];
    for (let round = 0; round < 40; round++) {
      relay.reset();
      await createNode(`n${round}`);
      expected.push(`+n${round}`);
      await eventually(() => assert.deepEqual(changes, expected));
    }
    assert.deepEqual([relay.open, lists.callCount()], [1, 0]);
    assert.ok(relay.accepted <= 41, `${relay.accepted} connections`);
    stop.abort();
    await eventually(() => assert.equal(relay.open, 0));
  });

  it('catches up after etcd has compacted its history, and after a restart of the API server', async () => {
    const plane = await startControlPlane((await sharedControlPlane()).binaries, {
      apiServerArgs: ['--watch-cache=false'],
      env: await foreignEnvironment(),
    });
    afterTest(() => plane.stop());
    const { kube, client, relay, startCache, createService } = await kubeFixture({ plane });
    await Promise.all(['deleted', 'kept', 'replaced'].map((name) => createService(name)));
    await eventually(() => kube.service('kubernetes'));
    const { cache, changes } = await startCache(SERVICES);
    const lists = mock.method(client, 'get').mock;

    relay.refuse();
    await kube.delete('services', 'deleted');
    await kube.delete('services', 'replaced');
    const { metadata } = await createService('replaced');
    const compaction = await fetch(`${plane.etcdUrl}/v3/kv/compaction`, {
      method: 'POST',
      body: JSON.stringify({ revision: metadata.resourceVersion }),
    });
    assert.ok(compaction.ok, await compaction.text());
    relay.resume();
    await eventually(() =>
      assert.deepEqual(changes, ['-default/deleted', '-default/replaced', '+default/replaced']),
    );
    assert.deepEqual([cache.get('default/replaced').metadata.uid, lists.callCount()], [metadata.uid, 1]);

    await plane.restartApiServer();
    await createService('later');
    await eventually(() => assert.deepEqual([changes.slice(3), relay.open], [['+default/later'], 1]));
  });
});
