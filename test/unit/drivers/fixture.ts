import { setMaxListeners } from 'node:events';
import { accessByEnvironment, type OutscaleEndpoints } from '../../../sandbox/cloud-access.ts';
import { type CloudOptions, seedCluster, startCloud } from '../../../sandbox/cloud/index.ts';
import { ApiInvoker } from '../../../src/cloud/calls/api-invoker.ts';
import { connectToCloud } from '../../../src/cloud/connect.ts';
import { DRIVERS } from '../../../src/cloud/dispatch/catalogue.ts';
import { PROFILES } from '../../../src/cloud/profile.ts';
import { createMetrics } from '../../../src/metrics/metrics.ts';
import { scratchDirectory } from '../../support/scratch.ts';
import { afterTest } from '../../support/teardown.ts';
import { recordedLog } from '../kube/recorded-log.ts';

export const ctx = { signal: new AbortController().signal, priority: 'urgent' } as const;
setMaxListeners(0, ctx.signal);

/** The real clients of each API that has an endpoint, without the dispatcher. */
export function clientsFor(access, options = {}) {
  const settings = { callsPerSecond: 1000, metrics: createMetrics(), log: recordedLog().log, ...options };
  const invoker = new ApiInvoker({ profile: access.profile.calls, ...settings });
  const [ec2, elb, oapi] = ['compute', 'loadBalancing', 'oapi'].map((api) =>
    access.hasEndpoint(api)
      ? DRIVERS.find((driver) => driver.api === api).connect(access, invoker)
      : undefined,
  );
  return { ec2, elb, oapi, invoker };
}

/** An emulated cloud with a cluster in it, and the means to open an inventory on it in this process. */
export async function emulated(options: CloudOptions, seed = seedCluster, clusterOptions = {}) {
  const cloud = await startCloud(options);
  afterTest(() => cloud.close());
  const cluster = seed(cloud, clusterOptions);

  /** With the shortest lag, a read shows the cloud and not our own writes. */
  async function connect(endpoints: OutscaleEndpoints = 'all', lagMs = 0.001) {
    const connection = await connectToCloud(ctx, {
      profile: PROFILES[cloud.dialect],
      configFile: undefined,
      env: { ...accessByEnvironment(cloud, endpoints), HOME: scratchDirectory() },
      callsPerSecond: 1000,
      resyncPeriodMs: 0,
      readLagMs: lagMs,
      metrics: createMetrics(),
      log: recordedLog().log,
    });
    const opened = connection.open();
    return { ...opened.inventory, connection, ownerTags: opened.cluster.ownerTags() };
  }
  return { cloud, cluster, connect };
}

export function listener(port: number, more = {}) {
  return { port, protocol: 'TCP', backendPort: 30000 + port, backendProtocol: 'TCP', ...more };
}

export function creation(cluster, name: string, more = {}) {
  const [{ id, zone }] = cluster.subnets;
  const spec = {
    name,
    scheme: 'internet-facing',
    subnetIds: [id],
    zones: [zone],
    groupIds: [cluster.nodeGroup.id],
    listeners: [listener(80)],
    tags: new Map(Object.entries(cluster.clusterTags)),
    ...more,
  };
  return { kind: 'create-balancer', name, spec } as const;
}

export function change(set: Record<string, string>, remove: string[] = []) {
  return { set: new Map(Object.entries(set)), remove };
}

export function tcp(port: number, source = '192.0.2.0/24') {
  return { protocol: 'tcp', fromPort: port, toPort: port, source };
}

/** Leaves out undefined fields and empty lists of policies, which mean the same as none. */
export function plain(value: unknown) {
  const withoutMaps = (key, each) => {
    if (!(each instanceof Map)) return each;
    return Object.fromEntries([...each].filter(([, item]) => !key.endsWith('Policies') || item.length > 0));
  };
  return JSON.parse(JSON.stringify(value, withoutMaps));
}
