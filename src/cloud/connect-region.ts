import type { Context } from '../base/context.ts';
import { UserError } from '../base/errors.ts';
import { groupBy } from '../base/lists.ts';
import { ApiInvoker } from './calls/api-invoker.ts';
import { CloudError } from './calls/cloud-error.ts';
import type { Cloud } from './cloud.ts';
import { createDispatcher, type ConnectOptions } from './connect.ts';
import type { Cluster } from './identity/cluster.ts';
import { createInventory } from './inventory/inventory.ts';
import { readLagFor } from './inventory/read-lag.ts';
import { Launchers } from './launchers.ts';
import type { Instance, Tags } from './model/resources.ts';
import { resolveAccess } from './startup/access.ts';
import { clusterWithId } from './startup/cluster-identity.ts';
import type { NamedCluster } from './startup/named-cluster.ts';

const NO_INSTANCE = 'none';

/** A region as seen from outside a cluster whose network is not known. */
export interface RegionConnection {
  readonly region: string;
  readonly cluster: Cluster;
  /** The one that the cloud config names, or else all. Outscale's public cloud counts as one. */
  readonly networks: readonly Network[];
  /** The instances in those networks, in any state. It is never cached. */
  readInstances(ctx: Context): Promise<Instance[]>;
  terminate(ctx: Context, instanceId: string): Promise<void>;
}

export interface Network {
  readonly cloud: Cloud;
  /** Whether its groups and subnets are tagged for other clusters, and none for this one. */
  readonly isForeign: boolean;
}

export async function connectToRegion(
  ctx: Context,
  options: ConnectOptions,
  named: NamedCluster,
): Promise<RegionConnection> {
  const { profile, callsPerSecond, metrics, log } = options;
  const access = await resolveAccess({ ...options, named });
  const { config, region, keys } = access;
  const invoker = new ApiInvoker({ profile: profile.calls, callsPerSecond, keys, metrics, log });
  const dispatcher = createDispatcher(access, invoker, options);

  const parts: { readonly vpcId: string | undefined; readonly tags: Tags }[] = [];
  try {
    parts.push(...(await dispatcher.run(ctx, 'read-group-networks', undefined)));
    parts.push(...(await dispatcher.run(ctx, 'read-subnets', { vpcId: undefined })));
  } catch (error) {
    if (!(error instanceof CloudError)) throw error;
    // These are the first cloud calls, so a wrong key or endpoint shows here.
    const route = access.describeRoute(error.message.startsWith('api:') ? 'oapi' : 'compute');
    throw new UserError(`Cannot list the networks of ${region}. ${error.message} The call went to ${route}.`);
  }
  const byNetwork = groupBy(parts, ({ vpcId }) => vpcId);
  if (config.vpc && !byNetwork.has(config.vpc)) {
    throw new UserError(
      `The cloud config names the network ${config.vpc}, but the credentials do not see it in ${region}. ` +
        'Check the region and the account, or remove VPC to search every network.',
    );
  }

  const seen = parts.map(({ tags }) => tags);
  const cluster = clusterWithId(access, config.clusterId ?? '', seen);
  const lag = readLagFor(options.readLagMs, 0);
  const outside = profile.balancing.outsideSource ? [undefined] : [];
  const vpcIds = config.vpc ? [config.vpc] : [...new Set([...outside, ...byNetwork.keys()])];
  const networks = vpcIds.map((vpcId): Network => {
    const self = { id: NO_INSTANCE, name: NO_INSTANCE, vpcId };
    const inventory = createInventory(dispatcher, { profile, cluster, vpcId, lag });
    const within = byNetwork.get(vpcId) ?? [];
    const isForeign =
      !config.vpc &&
      within.some(({ tags }) => cluster.isSharedOrForeign(tags)) &&
      !within.some(({ tags }) => cluster.owns(tags));
    const launchers = new Launchers({ ...options, access, invoker, inventory, lag });
    return { cloud: { profile, config, region, self, cluster, inventory, launchers }, isForeign };
  });
  return {
    region,
    cluster,
    networks,
    readInstances: (ctx) => dispatcher.run(ctx, 'read-instances', { vpcId: config.vpc }),
    async terminate(ctx, instanceId) {
      await networks[0]?.cloud.launchers.own.terminate(ctx, instanceId);
    },
  };
}
