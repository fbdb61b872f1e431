import { tolerate } from '../../sandbox/control-plane/admin-client.ts';
import type { ControlPlane } from '../../sandbox/control-plane/control-plane.ts';
import { renderKubeconfig } from '../../sandbox/control-plane/kubeconfig.ts';
import { connectKube } from '../../src/kube/client.ts';
import { keyOf } from '../../src/kube/objects.ts';
import { WatchCache } from '../../src/kube/watch-cache.ts';
import { createMetrics } from '../../src/metrics/metrics.ts';
import { startRelay } from '../support/relay.ts';
import { scratchFile } from '../support/scratch.ts';
import { emptyCluster, sharedControlPlane } from '../support/shared-control-plane.ts';
import { afterTest } from '../support/teardown.ts';
import { recordedLog } from '../unit/kube/recorded-log.ts';

const QUICK_BACKOFF = { firstMs: 5, maxMs: 50 };

/** Our client, in this process, reaching an empty cluster through a relay. `kube` goes direct. */
export async function kubeFixture(
  options: { plane?: ControlPlane; token?: string; [option: string]: unknown } = {},
) {
  const { plane = await sharedControlPlane(), token = plane.access.token, ...clientOptions } = options;
  const { kube, access } = plane;
  await emptyCluster(kube);
  afterTest(() => emptyCluster(kube));

  const relay = await startRelay(access.url);
  const stop = new AbortController();
  const ctx = { signal: stop.signal, priority: 'urgent' } as const;
  const metrics = createMetrics();
  const { log, lines, messages } = recordedLog();

  async function connect(flags: object) {
    const client = await connectKube({ metrics, log, ...clientOptions, ...flags });
    afterTest(() => client.close());
    return client;
  }
  const kubeconfigFor = (url: string) =>
    scratchFile('kubeconfig', renderKubeconfig({ ...access, url, token }));
  const client = await connect({ kubeconfig: kubeconfigFor(relay.url) });
  afterTest(() => stop.abort());

  /** A synced cache, and its changes since as `+key`, `~key` and `-key`. */
  async function startCache(resource, settings = {}) {
    const cache = new WatchCache(client, resource, log, { backoff: QUICK_BACKOFF, ...settings });
    await cache.start(ctx);
    const changes: string[] = [];
    cache.onChange((before, after) =>
      changes.push((before ? (after ? '~' : '-') : '+') + keyOf(after ?? before)),
    );
    return { cache, changes };
  }

  /** How many requests with these labels have been answered. A watch counts once it is open. */
  async function requests(labels: { method?: string; code?: string } = {}) {
    const { values } = await metrics.restClientRequests.get();
    return values
      .filter((series) => Object.entries(labels).every(([name, value]) => series.labels[name] === value))
      .reduce((sum, { value }) => sum + value, 0);
  }

  return {
    ...{
      kube,
      access,
      relay,
      client,
      ctx,
      stop,
      metrics,
      log,
      lines,
      messages,
      connect,
      startCache,
      requests,
    },
    connectDirectly: () => connect({ kubeconfig: kubeconfigFor(access.url) }),
    createNode: (name: string, metadata = {}, rest = {}) =>
      kube.create('nodes', { metadata: { name, ...metadata }, ...rest }),
    createService: (name: string, metadata = {}) =>
      kube.create('services', {
        metadata: { name, ...metadata },
        spec: { type: 'LoadBalancer', ports: [{ port: 80 }] },
      }),
  };
}

/** The token of a ServiceAccount in `default` that has been granted nothing. */
export async function tokenWithoutRights(name: string): Promise<string> {
  const { kube } = await sharedControlPlane();
  await kube.create('serviceaccounts', { metadata: { name } }).catch(tolerate(409));
  const { status } = await kube.request(
    'POST',
    `/api/v1/namespaces/default/serviceaccounts/${name}/token`,
    {},
  );
  return status.token;
}
