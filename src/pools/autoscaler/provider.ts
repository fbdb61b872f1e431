import PQueue from 'p-queue';
import type { Logger } from 'pino';
import type { Context } from '../../base/context.ts';
import type { KubeClient } from '../../kube/client.ts';
import { NODES } from '../../kube/objects.ts';
import { WatchCache } from '../../kube/watch-cache.ts';
import { sizeOf } from '../api/machines.ts';
import { NodeIndex } from '../api/node-index.ts';
import { describeGroup, groupOfNode, instancesOf } from './answers.ts';
import { Refusal, type Calls } from './protocol.ts';
import { Scaler } from './scaler.ts';
import type { Snapshot } from './snapshot.ts';
import { PoolStore } from './store.ts';
import { encodeTemplateNode } from './template-node.ts';

/** Longer than the client's loop, which starts with Refresh, so that a whole loop shares one read. */
const SNAPSHOT_LIFETIME_MS = 30_000;

/** Resolves once Nodes, pools and Machines have been read, so that a missing CRD or right fails the start. */
export async function startProvider(
  ctx: Context,
  { client, namespace, log }: { client: KubeClient; namespace: string; log: Logger },
): Promise<Calls> {
  const nodes = new NodeIndex([]);
  const cache = new WatchCache(client, NODES, log);
  cache.onChange((before, after) => nodes.update(before, after));
  await cache.start(ctx);

  const store = new PoolStore(client, namespace);
  const shared = new SharedRead(() => store.read(ctx));
  await shared.get();
  const scaler = new Scaler(store, nodes, log);

  // The client deletes Nodes in parallel calls, which could pass minSize together.
  const queue = new PQueue({ concurrency: 1 });
  const write = async (signal: AbortSignal, change: () => Promise<void>): Promise<Record<string, never>> => {
    await queue.add(() => {
      signal.throwIfAborted();
      return change().finally(() => shared.forget());
    });
    return {};
  };
  const empty = (): Promise<Record<string, never>> => Promise.resolve({});
  const unimplemented = (message: string) => () => Promise.reject(new Refusal('UNIMPLEMENTED', message));
  const noPrices = unimplemented('Outrigger knows no prices. Use another --expander than price.');

  return {
    // A failed read must show here, where it makes the client skip its loop. It takes a failed NodeGroups
    // for a cluster without groups.
    async Refresh() {
      shared.forget();
      await shared.get();
      return {};
    },
    NodeGroups: async () => ({ nodeGroups: Array.from((await shared.get()).groups.values(), describeGroup) }),
    NodeGroupForNode: async ({ node }) => ({
      nodeGroup: groupOfNode(await shared.get(), node?.providerID ?? ''),
    }),
    NodeGroupTargetSize: async ({ id }) => ({ targetSize: sizeOf((await shared.get()).group(id).slots) }),
    NodeGroupNodes: async ({ id }) => ({ instances: instancesOf((await shared.get()).group(id), nodes) }),
    async NodeGroupTemplateNodeInfo({ id }) {
      const node = encodeTemplateNode((await shared.get()).group(id).pool);
      // Older clients read the first field, and newer ones the second.
      return { nodeInfo: node, nodeBytes: node };
    },
    // Growth stops when the client gives up, since it then turns to another pool.
    NodeGroupIncreaseSize: ({ id, delta }, signal) =>
      write(signal, () => scaler.increase({ ...ctx, signal }, id, delta)),
    // A deletion that has begun goes on, since a repeated call would not look for a late successor.
    NodeGroupDecreaseTargetSize: ({ id, delta }, signal) =>
      write(signal, () => scaler.decrease(ctx, id, delta)),
    NodeGroupDeleteNodes: ({ id, nodes: refs }, signal) =>
      write(signal, () => scaler.deleteNodes(ctx, id, refs)),
    // The client keeps an empty reply to these, but would ask again and again after an error.
    GPULabel: empty,
    GetAvailableGPUTypes: empty,
    Cleanup: empty,
    NodeGroupGetOptions: unimplemented("Pools have no options. Set the cluster-autoscaler's flags."),
    PricingNodePrice: noPrices,
    PricingPodPrice: noPrices,
  };
}

/** One read for many calls. A watch would not do: it can lag behind our own writes. */
class SharedRead {
  readonly #read: () => Promise<Snapshot>;
  #last: { readonly snapshot: Promise<Snapshot>; readonly at: number } | undefined;

  constructor(read: () => Promise<Snapshot>) {
    this.#read = read;
  }

  get(): Promise<Snapshot> {
    if (this.#last && performance.now() - this.#last.at < SNAPSHOT_LIFETIME_MS) return this.#last.snapshot;
    const snapshot = this.#read();
    this.#last = { snapshot, at: performance.now() };
    snapshot.catch(() => {
      if (this.#last?.snapshot === snapshot) this.forget();
    });
    return snapshot;
  }

  forget(): void {
    this.#last = undefined;
  }
}
