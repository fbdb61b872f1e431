import assert from 'node:assert/strict';
import { getEventListeners, once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect as connectTcp } from 'node:net';
import { dirname } from 'node:path';
import { pipeline } from 'node:stream';
import { renderKubeconfig } from '../../sandbox/control-plane/kubeconfig.ts';
import { isConflict, isNotFound } from '../../src/kube/client.ts';
import { eventually } from '../support/eventually.ts';
import { scratchFile } from '../support/scratch.ts';
import { afterTest } from '../support/teardown.ts';
import { kubeFixture, tokenWithoutRights } from './kube-fixture.ts';

const NODES = '/api/v1/nodes';

/** A request whose answer never ends. Without a version, the server may refuse it in the stream. */
async function endlessWatchPath(kube) {
  return `${NODES}?watch=true&resourceVersion=${(await kube.request('GET', NODES)).metadata.resourceVersion}`;
}
const FLOW_CONTROL = '/apis/flowcontrol.apiserver.k8s.io/v1';

describe('KubeClient', () => {
  it('creates, patches, reads and deletes, and tells refusals apart', async () => {
    const { client, ctx, metrics } = await kubeFixture();
    await client.create(ctx, NODES, { metadata: { name: 'a' } });
    await assert.rejects(client.create(ctx, NODES, { metadata: { name: 'a' } }), isConflict);
    await client.patch(ctx, `${NODES}/a`, { metadata: { annotations: { owner: 'Zoé' } } });
    assert.equal((await client.get(ctx, `${NODES}/a`)).metadata.annotations.owner, 'Zoé');
    await client.delete(ctx, `${NODES}/a`);
    await assert.rejects(
      client.get(ctx, `${NODES}/a`),
      (error) => isNotFound(error) && error.reason === 'NotFound',
    );

    const text = await metrics.registry.metrics();
    assert.match(text, /^rest_client_requests_total{code="409",method="POST",host="127.0.0.1:\d+"} 1$/m);
    assert.match(text, /^rest_client_request_duration_seconds_count{verb="GET",host="127.0.0.1:\d+"} 2$/m);
  });

  it('reads a list that is large enough to come compressed', async () => {
    const { client, ctx, createNode } = await kubeFixture();
    const large = 'é'.repeat(100_000);
    await createNode('a', { annotations: { large } });
    assert.equal((await client.get(ctx, NODES)).items[0].metadata.annotations.large, large);
  });

  it('serves many requests over a few connections, with one listener on the signal', async () => {
    const { client, ctx, relay } = await kubeFixture({ concurrency: 4 });
    await Promise.all(Array.from({ length: 200 }, () => client.get(ctx, '/version')));
    assert.equal(relay.accepted, 4);
    assert.equal(getEventListeners(ctx.signal, 'abort').length, 1);
  });

  it('sends urgent requests ahead of waiting background ones', async () => {
    const { client, ctx } = await kubeFixture({ concurrency: 1 });
    const order = [];
    await Promise.all(
      ['background', 'background', 'background', 'urgent'].map((priority, index) =>
        client.get({ ...ctx, priority }, '/version').then(() => order.push(index)),
      ),
    );
    assert.deepEqual(order, [0, 3, 1, 2]);
  });

  it('gives up on a body that does not end', async () => {
    const { kube, client, ctx, relay } = await kubeFixture({ requestTimeoutMs: 300 });
    await assert.rejects(client.get(ctx, await endlessWatchPath(kube)), /no complete answer within 0.3 s/);
    await eventually(() => assert.equal(relay.open, 0));
  });

  it('gives up on a silent connection, and on the idle ones beside it', async () => {
    const { client, ctx, relay } = await kubeFixture({ requestTimeoutMs: 1000 });
    await Promise.all([1, 2, 3].map(() => client.get(ctx, '/version')));
    relay.stall();
    relay.resume();
    await assert.rejects(client.get(ctx, '/version'), /no complete answer/);
    await client.get(ctx, '/version');
    await eventually(() => assert.equal(relay.open, 1));
  });

  it('on abort, ends what is in flight and sends nothing that was waiting', async () => {
    const { client, ctx, stop, kube, requests } = await kubeFixture({ concurrency: 1 });
    const calls = [
      client.get(ctx, await endlessWatchPath(kube)),
      client.create(ctx, NODES, { metadata: { name: 'a' } }),
    ];
    await eventually(async () => assert.equal(await requests(), 1));
    stop.abort(new Error('lost the lease'));
    await Promise.all(calls.map((call) => assert.rejects(call, /lost the lease/)));
    await client.get({ ...ctx, signal: new AbortController().signal }, '/version');
    assert.deepEqual(await kube.list('nodes'), []);
  });

  it('waits as long as a 429 asks, then repeats the request', async () => {
    const { client, ctx, kube, requests } = await kubeFixture({
      token: await tokenWithoutRights('throttled'),
    });
    const release = await throttle(kube, 'throttled');
    let calls, sentAt;
    // The server takes a moment to apply the limit.
    await eventually(async () => {
      sentAt = performance.now();
      const answered = await requests();
      calls = Promise.all(Array.from({ length: 20 }, () => client.get(ctx, '/apis')));
      await eventually(async () => (await requests()) >= answered + 20);
      assert.ok(await requests({ code: '429' }));
    });
    await release();
    await calls;
    assert.ok(performance.now() - sentAt >= 990);
  });

  it('refuses a server that the kubeconfig does not trust', async () => {
    const { connect, ctx, access } = await kubeFixture();
    const kubeconfig = scratchFile('kubeconfig', renderKubeconfig({ ...access, certificate: '' }));
    await assert.rejects((await connect({ kubeconfig })).get(ctx, NODES), /certificate/);
  });

  it("keeps one tunnel through a kubeconfig's proxy-url", async () => {
    const { connect, ctx, access } = await kubeFixture();
    const { host, hostname, port } = new URL(access.url);
    const tunnels = [];
    const proxy = createServer().on('connect', ({ url }, socket) => {
      tunnels.push(url);
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      pipeline(socket, connectTcp(Number(port), hostname), socket, () => undefined);
    });
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    afterTest(() => proxy.close());
    const proxied = renderKubeconfig(access).replace(
      /( +)server:/,
      `$1proxy-url: http://127.0.0.1:${proxy.address().port}\n$&`,
    );
    const client = await connect({ kubeconfig: scratchFile('kubeconfig', proxied) });
    await client.get(ctx, NODES);
    await client.get(ctx, NODES);
    assert.deepEqual(tunnels, [host]);
  });

  it("picks up the rotated token of a kubeconfig's tokenFile", async () => {
    const { connect, ctx, access } = await kubeFixture();
    const kubeconfig = scratchFile('kubeconfig', renderKubeconfig({ ...access, token: 'expired' }));
    writeFileSync(kubeconfig, readFileSync(kubeconfig, 'utf8').replace('token: expired', 'tokenFile: token'));
    writeFileSync(`${dirname(kubeconfig)}/token`, 'expired');
    await assertRotates(await connect({ kubeconfig }), ctx, `${dirname(kubeconfig)}/token`, access.token);
  });

  it("uses the pod's ServiceAccount by default, and picks up its rotated token", async () => {
    const { connect, ctx, access } = await kubeFixture();
    const tokenFile = scratchFile('token', 'expired');
    writeFileSync(`${dirname(tokenFile)}/ca.crt`, access.certificate);
    const { hostname, port } = new URL(access.url);
    const before = process.env;
    process.env = { ...before, KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port };
    afterTest(() => (process.env = before));
    await assertRotates(
      await connect({ serviceAccountDirectory: dirname(tokenFile) }),
      ctx,
      tokenFile,
      access.token,
    );
  });
});

async function assertRotates(client, ctx, tokenFile: string, token: string) {
  await assert.rejects(client.get(ctx, NODES), { status: 401 });
  writeFileSync(tokenFile, `${token}\n`);
  assert.equal((await client.get(ctx, NODES)).kind, 'NodeList');
}

/**
 * Gives a ServiceAccount a priority level that serves one request at a time. Returns a function that undoes
 * this.
 */
async function throttle(kube, name: string) {
  await kube.request('POST', `${FLOW_CONTROL}/prioritylevelconfigurations`, {
    metadata: { name },
    spec: {
      type: 'Limited',
      limited: { nominalConcurrencyShares: 0, borrowingLimitPercent: 0, limitResponse: { type: 'Reject' } },
    },
  });
  afterTest(() => kube.request('DELETE', `${FLOW_CONTROL}/prioritylevelconfigurations/${name}`));
  await kube.request('POST', `${FLOW_CONTROL}/flowschemas`, {
    metadata: { name },
    spec: {
      priorityLevelConfiguration: { name },
      matchingPrecedence: 10,
      rules: [
        {
          subjects: [{ kind: 'ServiceAccount', serviceAccount: { name, namespace: 'default' } }],
          nonResourceRules: [{ verbs: ['*'], nonResourceURLs: ['*'] }],
        },
      ],
    },
  });
  return () => kube.request('DELETE', `${FLOW_CONTROL}/flowschemas/${name}`);
}
