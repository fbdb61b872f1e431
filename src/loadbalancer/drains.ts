import type { Context } from '../base/context.ts';
import { formatList, unique } from '../base/lists.ts';
import { DRAINING_SECONDS } from '../cloud/model/defaults.ts';
import type { ControllerContext } from '../kube/controller.ts';
import { type Condition, type Node, nodeCondition } from '../kube/objects.ts';
import { type Outcome, WorkQueue } from '../kube/work-queue.ts';
import type { ObjectWriter } from '../kube/writer.ts';
import type { NodeSet, Observed } from './observe/inputs.ts';
import { isExcluded } from './observe/node-set.ts';
import { networkBalancersIn } from './observe/ownership.ts';

const DRAINED = 'LoadBalancersDrained';
const CONCURRENCY = 32;
const MAX_WAIT_MS = 1000;

/** What a Service's balancers had registered when it was last observed. */
interface Registrations {
  readonly nodeSet: NodeSet;
  /** Undefined if that could not be read. */
  readonly registries: readonly Registry[] | undefined;
}

/** A classic balancer or a target group. */
interface Registry {
  readonly balancerName: string;
  readonly instanceIds: readonly string[];
  readonly drainingSeconds: number;
}

interface Dropped {
  readonly at: number;
  readonly drainingMs: number;
  /** The balancers whose draining time that is. */
  readonly slowest: readonly string[];
}

/**
 * Tells, in a Node condition, when a leaving Node may be terminated. That is once every Service has dropped it
 * and the longest draining time has passed, which holds across a restart at the price of some waiting.
 */
export class Drains {
  readonly queue: WorkQueue;
  readonly #byService = new Map<string, Registrations>();
  /** By Node name. Only those that some Service has yet to drop are absent. */
  readonly #droppedAt = new Map<string, Dropped>();
  readonly #waiting = new Set<string>();
  readonly #writtenAt = new Map<string, number>();

  constructor(
    private readonly context: ControllerContext,
    private readonly writer: ObjectWriter<Node>,
    /** A Service that is being deleted counts too, as its balancer may be unable to go. */
    private readonly reconciledKeys: () => readonly string[],
  ) {
    this.queue = new WorkQueue({
      name: 'drains',
      concurrency: CONCURRENCY,
      backoff: { firstMs: 500, maxMs: 60_000 },
      metrics: context.metrics,
      log: context.log,
      reconcile: (name, ctx) => this.#reconcile(ctx, name),
    });
  }

  start(): void {
    const consider = (before: Node | undefined, after: Node | undefined): void => {
      const node = after ?? before;
      if (!node) return;
      const { name } = node.metadata;
      const isLeaving = after !== undefined && isExcluded(after);
      if (!isLeaving || isDrained(after)) this.#forgetNode(name);
      if (after && (isLeaving ? !isDrained(after) : nodeCondition(after, DRAINED))) this.queue.add(name);
    };
    this.context.nodes.onChange(consider);
    for (const node of this.context.nodes.list()) consider(undefined, node);
  }

  note(key: string, observed: Observed): void {
    this.#byService.set(key, { nodeSet: observed.nodeSet, registries: registriesOf(observed) });
    this.#wake();
  }

  forget(key: string): void {
    this.#byService.delete(key);
    this.#wake();
  }

  #wake(): void {
    for (const name of this.#waiting) this.queue.add(name);
    this.#waiting.clear();
  }

  #forgetNode(name: string): void {
    this.#droppedAt.delete(name);
    this.#waiting.delete(name);
    this.#writtenAt.delete(name);
  }

  async #reconcile(ctx: Context, name: string): Promise<Outcome> {
    const node = this.context.nodes.get(name);
    if (!node) return;
    if (!isExcluded(node)) return this.#write(ctx, node, undefined);
    if (isDrained(node)) return;

    const dropped = this.#droppedAt.get(name) ?? this.#findDropped(name);
    if (!dropped) {
      this.#waiting.add(name);
      const holders = this.#holdersOf(name);
      // A Node that was kept out all along is spared this step.
      if (holders.length === 0) return;
      const message = `The Node is still a backend of ${formatList(holders)}.`;
      await this.#write(ctx, node, { status: 'False', reason: 'Deregistering', message });
      const isShown = nodeCondition(this.context.nodes.get(name) ?? node, DRAINED)?.message === message;
      return isShown ? undefined : { retryAfterMs: MAX_WAIT_MS };
    }
    this.#droppedAt.set(name, dropped);
    const leftMs = dropped.at + dropped.drainingMs - performance.now();
    if (leftMs <= 0)
      return this.#write(ctx, node, {
        status: 'True',
        reason: 'Drained',
        message: 'No load balancer sends it traffic.',
      });
    const message = `Open connections have up to ${dropped.drainingMs / 1000} s to finish, the draining time of ${formatList(dropped.slowest)}.`;
    await this.#write(ctx, node, { status: 'False', reason: 'Draining', message });
    return { retryAfterMs: Math.min(leftMs, MAX_WAIT_MS) };
  }

  #findDropped(name: string): Dropped | undefined {
    const all = [...this.#byService.values()];
    // A Service that was observed before the Node began to leave may be registering it right now.
    const isCurrent = ({ nodeSet, registries }: Registrations): boolean =>
      registries !== undefined && nodeSet.members.every((member) => member.name !== name || member.excluded);
    const isKnown = this.reconciledKeys().every((key) => this.#byService.has(key));
    if (!isKnown || !all.every(isCurrent) || this.#holdersOf(name).length > 0) return undefined;
    const seconds = Math.max(
      0,
      ...all.flatMap(({ registries = [] }) => registries.map(({ drainingSeconds }) => drainingSeconds)),
    );
    const slowest = this.#balancersWhere(({ drainingSeconds }) => drainingSeconds === seconds);
    return { at: performance.now(), drainingMs: 1000 * seconds, slowest };
  }

  #holdersOf(name: string): string[] {
    return this.#balancersWhere(({ instanceIds }, nodeSet) => {
      const location = nodeSet.members.find((member) => member.name === name)?.location;
      const id =
        location?.kind === 'found'
          ? location.instance.id
          : location?.kind === 'absent'
            ? location.instanceId
            : '';
      return instanceIds.includes(id);
    });
  }

  /** Each by its name and its Service. */
  #balancersWhere(isWanted: (registry: Registry, nodeSet: NodeSet) => boolean): string[] {
    const titles = [...this.#byService].flatMap(([key, { nodeSet, registries = [] }]) =>
      registries
        .filter((registry) => isWanted(registry, nodeSet))
        .map(({ balancerName }) => `${balancerName} (${key})`),
    );
    return unique(titles).sort();
  }

  /** Without `wanted`, the condition is removed. */
  async #write(ctx: Context, node: Node, wanted: Omit<Condition, 'type'> | undefined): Promise<undefined> {
    const present = nodeCondition(node, DRAINED);
    const isSame = present?.reason === wanted?.reason;
    // Many balancers drop a Node within a second or two, and the list is not worth a write for each.
    if (
      isSame &&
      (present?.message === wanted?.message ||
        performance.now() < (this.#writtenAt.get(node.metadata.name) ?? -Infinity) + MAX_WAIT_MS)
    )
      return;
    if (wanted?.status === 'False') this.#writtenAt.set(node.metadata.name, performance.now());
    const now = new Date().toISOString();
    const condition = wanted
      ? { ...wanted, lastHeartbeatTime: now, lastTransitionTime: isSame ? present?.lastTransitionTime : now }
      : { $patch: 'delete' };
    const patch = { status: { conditions: [{ type: DRAINED, ...condition }] } };
    await this.writer.patch(ctx, node, patch, {
      subresource: 'status',
      unchanged: wanted?.status === 'True',
    });
  }
}

function isDrained(node: Node): boolean {
  return nodeCondition(node, DRAINED)?.status === 'True';
}

function registriesOf({
  owned,
  attributes,
  networkAttributes,
  targets,
  failures,
  isIncomplete,
}: Observed): Registrations['registries'] {
  if (failures.length > 0 || isIncomplete) return undefined;
  const classic = owned.balancers.flatMap((balancer) => {
    if (balancer.kind !== 'classic') return [];
    const { draining, drainingTimeoutSeconds = 300 } = attributes.get(balancer.dnsName) ?? {};
    return {
      balancerName: balancer.name,
      instanceIds: balancer.instanceIds,
      drainingSeconds: draining ? drainingTimeoutSeconds : 0,
    };
  });
  const network = owned.targetGroups.map(({ arn, name, balancerArns }) => ({
    balancerName:
      networkBalancersIn(owned.balancers).find((nlb) => balancerArns.includes(nlb.arn))?.name ?? name,
    instanceIds: targets.get(arn) ?? [],
    drainingSeconds: Number(networkAttributes.get(arn)?.get(DRAINING_SECONDS) ?? 300),
  }));
  return [...classic, ...network];
}
