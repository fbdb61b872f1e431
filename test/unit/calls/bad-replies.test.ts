import assert from 'node:assert/strict';
import { gzipSync } from 'node:zlib';
import { Metadata } from '../../../src/cloud/environment/metadata.ts';
import { KubeClient } from '../../../src/kube/client.ts';
import { NODES } from '../../../src/kube/objects.ts';
import { listAll } from '../../../src/kube/watch-cache.ts';
import { createMetrics } from '../../../src/metrics/metrics.ts';
import { afterTest } from '../../support/teardown.ts';
import { clientsFor, ctx, emulated } from '../drivers/fixture.ts';
import { recordedLog } from '../kube/recorded-log.ts';
import { accessFor, flood, override, serve, ZONE } from '../startup/fixture.ts';

async function kubeClient(answer) {
  const { url } = await serve(answer);
  const connection = { server: new URL(url), identity: 'a test', readCredentials: async () => ({}) };
  const client = new KubeClient(connection, { metrics: createMetrics(), log: recordedLog().log });
  afterTest(() => client.close());
  return client;
}

describe('a 200 that is not the response to the call', () => {
  for (const [dialect, endpoints] of [['aws'], ['osc', 'all']] as const) {
    it(`fails the listings of ${dialect}`, async () => {
      const { cloud, connect } = await emulated({ dialect });
      const { balancers, groups, network } = await connect(endpoints);
      cloud.faults.errorInOk('*');
      const listings = [balancers.listing, groups.listing, ...(network ? [network.listing] : [])];
      await Promise.all(listings.map((each) => assert.rejects(each.read(ctx, 0), { code: 'BadReply' })));
    });
  }

  it('fails on OAPI when it lacks the list, or holds errors', async () => {
    const { url } = await serve(({ url }) => {
      const fields = {
        ReadVms: {},
        ReadSubnets: { Subnets: null },
        DeleteRoute: { Errors: [{ Code: '5045' }] },
      };
      return JSON.stringify({ ResponseContext: {}, ...fields[url.split('/').at(-1)] });
    });
    const { oapi } = clientsFor(await accessFor('osc', { config: ZONE + override('api', url) }));
    const calls = ['ReadVms', 'ReadSubnets', 'DeleteRoute'].map((action) => oapi(ctx, action, {}));
    await Promise.all(calls.map((call) => assert.rejects(call, { code: 'BadReply' })));
  });

  it('is no metadata value', async () => {
    const { url } = await serve(() => '<html>Sign in</html>');
    await assert.rejects(new Metadata({ url }).get('instance-id'), /a web page/);
  });

  it('is no list, object or deletion of the API server', async () => {
    let reply: unknown;
    const client = await kubeClient(() => JSON.stringify(reply));
    for (reply of [null, { items: [], metadata: {} }, { kind: 'Status', status: 'Failure', metadata: {} }]) {
      for (const call of [
        () => listAll(ctx, client, NODES),
        () => client.get(ctx, '/api/v1/nodes/a'),
        () => client.delete(ctx, '/api/v1/nodes/a'),
      ])
        await assert.rejects(call, /not the object that was asked for/);
    }
    reply = { kind: 'PodList', items: [], metadata: {} };
    await assert.rejects(listAll(ctx, client, NODES), /not a list of nodes/);
  });
});

describe('a reply without end', () => {
  it('is cut off when the API server repeats a page', async () => {
    let pages = 0;
    const page = JSON.stringify({ kind: 'NodeList', items: [], metadata: { continue: 'again' } });
    const client = await kubeClient(() => (++pages > 10 ? 400 : page));
    await assert.rejects(listAll(ctx, client, NODES), /same page twice/);
  });

  it('is cut off when it comes from metadata', async () => {
    const { url } = await serve((_, response) => flood(response, 200));
    await assert.rejects(new Metadata({ url, timeoutMs: 30_000 }).get('instance-id'), /limit of 1 MiB/);
  });

  it('is cut off when it comes from the API server, as an error, a watch event or compressed', async () => {
    const packed = Buffer.concat(Array(100).fill(gzipSync(Buffer.alloc(2 ** 20, 'x'))));
    const client = await kubeClient(({ url }, response) =>
      url === '/packed'
        ? void response.writeHead(200, { 'content-encoding': 'gzip' }).end(packed)
        : flood(response, url === '/error' ? 502 : 200),
    );
    await assert.rejects(client.get(ctx, '/error'), /limit of 1 MiB/);
    await assert.rejects(client.get(ctx, '/packed'), /limit of 64 MiB/);
    const watch = client.watch(ctx, '/', { resourceVersion: '1', timeoutSeconds: 30 }, () => {});
    await assert.rejects(watch, /limit of 64 MiB/);
  });
});
