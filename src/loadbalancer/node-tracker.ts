import type { Context } from '../base/context.ts';
import type { Cloud } from '../cloud/cloud.ts';
import { CACHED, FRESH } from '../cloud/inventory/list-cache.ts';
import type { ControllerContext } from '../kube/controller.ts';
import type { BackendNode, NodeSet } from './observe/inputs.ts';
import { readNodeSet, servicesAffectedBy } from './observe/node-set.ts';

/** Nodes join and leave in bursts, and each round costs a call for every balancer. */
const GATHER_MS = 20;
/** A Node can register before its instance is listed as running. It is looked for this often, for this long. */
const AWAIT_PERIOD_MS = 3000;
const AWAIT_FOR_MS = 5 * 60_000;

export type Affected = 'all' | 'selective';

/** Tracks the Nodes that can be backends, and notifies on change. */
export class NodeTracker {
  #nodeSet?: Promise<NodeSet>;
  #affected?: Affected;
  /** The Nodes that had no running instance at the last read. */
  #notRunning: readonly BackendNode[] = [];
  #awaiting?: NodeJS.Timeout;

  constructor(
    private readonly context: ControllerContext,
    private readonly cloud: Cloud,
    private readonly onChange: (affected: Affected) => void,
  ) {}

  start(): void {
    this.context.nodes.onChange((before, after) => {
      const affected = servicesAffectedBy(before, after);
      if (affected !== 'none') this.#changed(affected);
    });
  }

  /** Whether Nodes have changed a moment ago, and the Services are yet to be told. */
  get isChanging(): boolean {
    return this.#affected !== undefined;
  }

  read(ctx: Context): Promise<NodeSet> {
    return (this.#nodeSet ??= this.#read(ctx));
  }

  /** Reads the instances again, unless another controller just has. If that fails, the last picture stays. */
  async refresh(ctx: Context, maxAgeMs: number): Promise<void> {
    await readNodeSet(ctx, this.cloud, this.context.nodes.list(), maxAgeMs);
    this.#nodeSet = undefined;
  }

  async #read(ctx: Context): Promise<NodeSet> {
    try {
      const nodeSet = await readNodeSet(ctx, this.cloud, this.context.nodes.list(), CACHED);
      this.#notRunning = nodeSet.members.filter((member) => !isUp(member));
      this.#pollNotRunning();
      return nodeSet;
    } catch (error) {
      this.#nodeSet = undefined;
      throw error;
    }
  }

  #changed(affected: Affected): void {
    this.#nodeSet = undefined;
    if (this.#affected === undefined) {
      setTimeout(() => {
        this.onChange(this.#affected ?? affected);
        this.#affected = undefined;
      }, GATHER_MS).unref();
    }
    if (this.#affected !== 'all') this.#affected = affected;
  }

  #pollNotRunning(): void {
    const { nodes, signal } = this.context;
    const young = this.#notRunning
      .flatMap(({ name }) => nodes.get(name) ?? [])
      .filter(({ metadata }) => Date.now() - Date.parse(metadata.creationTimestamp) < AWAIT_FOR_MS);
    if (young.length === 0 || this.#awaiting || signal.aborted) return;

    const lookAgain = async (): Promise<void> => {
      const found = await readNodeSet({ signal, priority: 'background' }, this.cloud, young, FRESH).catch(
        () => undefined,
      );
      this.#awaiting = undefined;
      if (found?.members.some(isUp)) this.#changed('all');
      else this.#pollNotRunning();
    };
    this.#awaiting = setTimeout(() => void lookAgain(), AWAIT_PERIOD_MS).unref();
  }
}

function isUp({ location }: BackendNode): boolean {
  return location.kind === 'found' ? location.instance.state !== 'pending' : location.kind === 'unmatched';
}
