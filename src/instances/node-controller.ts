import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import type { Context } from '../base/context.ts';
import { messageOf, UserError } from '../base/errors.ts';
import { FRESH } from '../cloud/inventory/listing.ts';
import type { Controller, ControllerKit } from '../kube/controller.ts';
import { isConflict } from '../kube/errors.ts';
import { EventRecorder } from '../kube/events.ts';
import type { Node } from '../kube/objects.ts';
import { type Outcome, WorkQueue } from '../kube/work-queue.ts';
import { ObjectWriter } from '../kube/writer.ts';
import { nodeAddresses } from './addresses.ts';
import type { InstanceMetadata, InstancesV2 } from './instances-v2.ts';

const UNINITIALIZED_TAINT = 'node.cloudprovider.kubernetes.io/uninitialized';

/** Workers mostly wait for one shared read, and the more of them wait together the fewer reads there are. */
const CONCURRENCY = 10_000;

/** Initialises new Nodes: providerID, labels and addresses, and then the taint comes off. */
export class NodeController implements Controller {
  readonly #queue: WorkQueue;
  readonly #writer: ObjectWriter<Node>;
  readonly #events: EventRecorder;

  constructor(
    private readonly kit: ControllerKit,
    private readonly instances: InstancesV2,
  ) {
    const { client, nodes, signal, metrics, log } = kit;
    this.#writer = new ObjectWriter(client, nodes);
    this.#events = new EventRecorder(client, 'cloud-node-controller', signal, log);
    this.#queue = new WorkQueue({
      name: 'Nodes',
      concurrency: CONCURRENCY,
      backoff: { firstMs: 500, maxMs: 60_000 },
      metrics,
      log,
      reconcile: (name, ctx, log) => this.#reconcile(ctx, name, log),
    });
  }

  run(): Promise<void> {
    const consider = (node: Node | undefined): void => {
      if (node && isUninitialized(node)) this.#queue.add(node.metadata.name);
    };
    this.kit.nodes.onChange((_, node) => consider(node));
    this.kit.nodes.list().forEach(consider);
    this.#queue.start(this.kit.signal);
    return this.#queue.stopped();
  }

  async #reconcile(ctx: Context, name: string, log: Logger): Promise<Outcome> {
    const node = this.kit.nodes.get(name);
    if (!node || !isUninitialized(node)) return;
    try {
      await this.#initialize(ctx, node, await this.instances.instanceMetadata(ctx, node, FRESH));
    } catch (error) {
      if (isConflict(error)) throw error;
      this.#events.warning(node, error instanceof UserError ? error.reason : 'SyncFailed', messageOf(error));
      // A new instance can take a while to be listed, so even what looks like a mistake is tried again.
      throw new Error(messageOf(error), { cause: error });
    }
    this.#events.normal(node, 'Synced', 'Node synced successfully');
    log.info('node initialised');
    return undefined;
  }

  /** Addresses go first, so that no pod is scheduled onto a Node that has none. */
  async #initialize(ctx: Context, node: Node, metadata: InstanceMetadata): Promise<void> {
    const addresses = nodeAddresses(node, metadata.nodeAddresses);
    const addressed = isDeepStrictEqual(addresses, node.status.addresses)
      ? node
      : await this.#writer.patch(
          ctx,
          node,
          { status: { addresses } },
          { subresource: 'status', type: 'merge' },
        );

    const taints = addressed.spec.taints.filter(({ key }) => key !== UNINITIALIZED_TAINT);
    const patch = {
      metadata: { labels: labelsOf(metadata) },
      spec: { providerID: metadata.providerID, taints },
    };
    await this.#writer.patch(ctx, addressed, patch, { type: 'merge', unchanged: true });
  }
}

function isUninitialized(node: Node): boolean {
  return node.spec.taints.some(({ key }) => key === UNINITIALIZED_TAINT);
}

function labelsOf({ instanceType, zone, region }: InstanceMetadata): Record<string, string> {
  const labels = {
    'node.kubernetes.io/instance-type': instanceType,
    'beta.kubernetes.io/instance-type': instanceType,
    'topology.kubernetes.io/zone': zone,
    'failure-domain.beta.kubernetes.io/zone': zone,
    'topology.kubernetes.io/region': region,
    'failure-domain.beta.kubernetes.io/region': region,
  };
  return Object.fromEntries(Object.entries(labels).filter(([, value]) => value !== ''));
}
