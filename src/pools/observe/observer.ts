import type { Context } from '../../base/context.ts';
import { CACHED, FRESH } from '../../cloud/inventory/list-cache.ts';
import type { Instance } from '../../cloud/model/resources.ts';
import { isReady, NODES, type Node } from '../../kube/objects.ts';
import { PODS } from '../../kube/pods.ts';
import { objectPath } from '../../kube/resource.ts';
import { listAll } from '../../kube/watch-cache.ts';
import { instanceIdOf, isDeleted, openLaunchOf, phaseOf, readyConditionOf } from '../api/machines.ts';
import type { Explanation, Launch, Machine, NodePool } from '../api/types.ts';
import { isWorking } from '../api/node-index.ts';
import type {
  AfterLaunch,
  AttemptState,
  BeforeLaunch,
  DrainState,
  LaunchMeans,
} from '../plan/machine-inputs.ts';
import type { PoolInputs } from '../plan/pool-inputs.ts';
import { podsToEvict } from '../plan/removal-plan.ts';
import { Attempts } from './attempts.ts';
import { Holds } from './holds.ts';
import { References } from './references.ts';
import { credentialsOf, poolOf, type PoolScope } from './scope.ts';
import { PoolSecrets } from './secrets.ts';
import { Timers } from './timers.ts';

/** The cloud may not list an instance during its first minutes. */
const YOUNG_INSTANCE_MS = 5 * 60_000;
const CONFIRMATION_MS = 60_000;
/** An instance that still runs this long after it was terminated is terminated again. */
const TERMINATION_MS = 30_000;

/** Reads all that the plans of pools and Machines need, and holds what only this process knows. */
export class PoolObserver {
  readonly secrets: PoolSecrets;
  readonly attempts = new Attempts();
  readonly holds = new Holds();
  readonly timers = new Timers();
  readonly #references: References;

  constructor(readonly scope: PoolScope) {
    this.secrets = new PoolSecrets(scope);
    this.#references = new References(scope, this.secrets);
  }

  /** `isActing` asks for names that were looked up within the last minute. */
  async pool(ctx: Context, pool: NodePool, isActing = false): Promise<PoolInputs> {
    const references = await this.#references.of(ctx, pool, isActing);
    return {
      pool,
      references,
      machines: this.scope.machines(),
      unreadyForMs: (machine) => this.#unreadyForMs(machine),
    };
  }

  /** Without `maxAgeMs`, the instance is read as often as the Machine's phase is worth. */
  machine(
    ctx: Context,
    machine: Machine,
    maxAgeMs = this.maxAgeFor(machine),
  ): Promise<BeforeLaunch | AfterLaunch> {
    const instanceId = instanceIdOf(machine);
    return instanceId
      ? this.#afterLaunch(ctx, machine, instanceId, maxAgeMs)
      : this.#beforeLaunch(ctx, machine);
  }

  /** An instance whose Node is Ready has no news that the sweep would not bring soon enough. */
  maxAgeFor(machine: Machine): number {
    const { options, nodeIndex } = this.scope;
    const isCalm =
      ['Running', 'Draining'].includes(phaseOf(machine)) &&
      isWorking(nodeIndex.nodeOn(instanceIdOf(machine)));
    return isCalm ? options.resyncPeriodMs || CACHED : options.pollPeriodMs;
  }

  forget(object: Machine | NodePool): void {
    if (object.kind === 'NodePool') {
      this.#references.forget(object);
      this.holds.forget(object);
    } else {
      this.attempts.forget(object);
      this.timers.forget(object);
    }
  }

  #common(machine: Machine): Pick<BeforeLaunch, 'cluster' | 'machine' | 'pool' | 'now' | 'leadingForMs'> {
    const { scope, timers } = this;
    return {
      cluster: scope.cloud.cluster,
      machine,
      pool: poolOf(scope, machine),
      now: Date.now(),
      leadingForMs: timers.leadingForMs,
    };
  }

  async #beforeLaunch(ctx: Context, machine: Machine): Promise<BeforeLaunch> {
    const launch = openLaunchOf(machine);
    const pool = poolOf(this.scope, machine);
    const attempt = launch && (await this.#attemptState(ctx, machine, launch));
    const means = pool && !launch && !isDeleted(machine) ? await this.#means(ctx, pool) : undefined;
    // The pool must be the one that `means` is about, however it was edited meanwhile.
    return { ...this.#common(machine), pool, attempt, means, machines: this.scope.machines() };
  }

  async #attemptState(ctx: Context, machine: Machine, launch: Launch): Promise<AttemptState> {
    const { cloud, options } = this.scope;
    const { instance, refusal, unclearAt, sentAt = 0 } = this.attempts.of(machine, launch);
    if (instance || unclearAt === undefined) return { instance, refusal };

    const listedAt = performance.now();
    const listed = await cloud.inventory.instances.all(ctx, FRESH);

    return {
      instance: listed.find(({ clientToken }) => clientToken === launch.clientToken),
      refusal,
      unclear: {
        missingForMs: listedAt - unclearAt,
        mayRepeat: listedAt - sentAt >= options.readLagMs,
      },
    };
  }

  async #means(ctx: Context, pool: NodePool): Promise<LaunchMeans | Explanation> {
    const references = await this.#references.of(ctx, pool, true);
    if (!('image' in references)) return references;
    const { template, credentials } = pool.spec;
    const launcher = await this.secrets.launcher(ctx, credentials?.secretName);
    const ipPool = template.publicIPPool;
    const publicIps = ipPool ? await launcher.publicIpsIn(ctx, ipPool, this.scope.options.readLagMs) : [];
    await launcher.findApis(ctx);
    return { references, api: launcher.api, holds: this.holds.for(pool), publicIps };
  }

  async #afterLaunch(
    ctx: Context,
    machine: Machine,
    instanceId: string,
    maxAgeMs: number,
  ): Promise<AfterLaunch> {
    const { instances } = this.scope.cloud.inventory;
    const askedAt = performance.now();
    const zones = new Map([[instanceId, machine.status?.launch?.zone]]);
    const { found, failures } = await instances.lookUp(
      ctx,
      zones,
      instances.cached(instanceId) ? maxAgeMs : FRESH,
    );
    const [failure] = failures.values();
    if (failure) throw failure;
    const instance = found.get(instanceId);
    const isConfirmedAbsent = await this.#isConfirmedAbsent(ctx, machine, instance, askedAt);

    const node = this.scope.nodeIndex.nodeOn(instanceId);
    const wasJustTerminated = (this.timers.elapsedMs(machine, 'terminated') ?? Infinity) < TERMINATION_MS;
    // Whatever the phase: a Node may have joined while a termination kept failing.
    const isDraining = isDeleted(machine) && !wasJustTerminated && instance?.state !== 'terminated';
    return {
      lacksPublicIp:
        !isDeleted(machine) && instance !== undefined && (await this.#lacksPublicIp(ctx, machine, instance)),
      drain: node && isDraining ? await this.#drainState(ctx, machine, node) : undefined,
      ...this.#common(machine),
      instanceId,
      instance,
      isConfirmedAbsent: isConfirmedAbsent && !(node && isReady(node)),
      node,
      unreadyForMs: this.#unreadyForMs(machine),
      wasJustTerminated,
    };
  }

  /** It takes two fresh reads a minute apart, while the same keys see other instances. */
  async #isConfirmedAbsent(
    ctx: Context,
    machine: Machine,
    instance: Instance | undefined,
    askedAt: number,
  ): Promise<boolean> {
    const { cloud, options } = this.scope;
    const seesOthers =
      !instance && (await cloud.inventory.instances.all(ctx, options.pollPeriodMs)).length > 0;
    const unlistedForMs = this.timers.track(machine, 'unlisted', seesOthers) ?? 0;
    const ageMs = Date.now() - Date.parse(machine.status?.launch?.at ?? machine.metadata.creationTimestamp);
    return unlistedForMs - (performance.now() - askedAt) >= CONFIRMATION_MS && ageMs > YOUNG_INSTANCE_MS;
  }

  /** The subnet may have given it an address of its own. One that is in the status was checked earlier. */
  async #lacksPublicIp(ctx: Context, machine: Machine, { publicIp }: Instance): Promise<boolean> {
    const ipPool = machine.status?.launch?.template.publicIPPool;
    if (ipPool === undefined || publicIp === undefined) return ipPool !== undefined;
    const wasChecked =
      readyConditionOf(machine)?.status === 'True' &&
      machine.status?.addresses?.some(({ address }) => address === publicIp);
    if (wasChecked) return false;
    const launcher = await this.secrets.launcher(ctx, credentialsOf(this.scope, machine));
    return !(await launcher.publicIpsIn(ctx, ipPool, CACHED)).some(({ address }) => address === publicIp);
  }

  /** The Node is read afresh, since the shared cache keeps neither its cordon nor its volumes. */
  async #drainState(ctx: Context, machine: Machine, { metadata }: Node): Promise<DrainState> {
    const { client, options } = this.scope;
    const { spec, status } = await client.get<{
      spec: { unschedulable?: boolean };
      status: { volumesAttached?: unknown[] };
    }>(ctx, objectPath(NODES, metadata));
    const { objects: pods } = await listAll(ctx, client, PODS, {
      fieldSelector: `spec.nodeName=${metadata.name}`,
    });
    const cordonedAt = machine.status?.cordonedAt;
    const areGone = cordonedAt !== undefined && podsToEvict(pods, cordonedAt).length === 0;
    return {
      isUnschedulable: spec.unschedulable ?? false,
      pods,
      attachedVolumes: status.volumesAttached?.length ?? 0,
      podsGoneForMs: this.timers.track(machine, 'podsGone', areGone) ?? 0,
      hasBalancers: options.hasServiceController,
    };
  }

  /** The time before its instance was launched does not count. */
  #unreadyForMs(machine: Machine): number | undefined {
    const instanceId = instanceIdOf(machine);
    const node = this.scope.nodeIndex.nodeOn(instanceId);
    return this.timers.track(machine, 'unready', instanceId !== undefined && !isWorking(node));
  }
}
