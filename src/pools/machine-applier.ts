import type { Context } from '../base/context.ts';
import { UserError } from '../base/errors.ts';
import { CloudError } from '../cloud/calls/cloud-error.ts';
import { Launcher } from '../cloud/inventory/launcher.ts';
import type { LaunchRequest } from '../cloud/model/machines.ts';
import type { ErrorKind } from '../cloud/profiles/calls.ts';
import { hasStatus, KubeError } from '../kube/errors.ts';
import { EXCLUDE_LABEL, keyOf, type Node } from '../kube/objects.ts';
import { evict, type Pod } from '../kube/pods.ts';
import { ObjectWriter } from '../kube/writer.ts';
import type { Metrics } from '../metrics/metrics.ts';
import { userDataOf } from './api/template.ts';
import { MACHINE_FINALIZER, type Launch, type Machine } from './api/types.ts';
import { BootstrapEndpoint } from './bootstrap-endpoint.ts';
import { PoolObserver } from './observe/observer.ts';
import { credentialsOf, poolOf } from './observe/scope.ts';
import { checkUserData } from './observe/template-checks.ts';
import { instanceTagsOf } from './api/ownership.ts';
import type { MachineStep } from './plan/machine-inputs.ts';

const NOT_TAKEN: readonly ErrorKind[] = ['throttled', 'busy'];
/** `exists` says that an earlier request with the same token was taken. */
const UNCLEAR: readonly ErrorKind[] = ['unavailable', 'exists'];

export interface ApplierContext {
  readonly observer: PoolObserver;
  readonly bootstrap: BootstrapEndpoint;
  readonly machines: ObjectWriter<Machine>;
  readonly nodes: ObjectWriter<Node>;
  readonly metrics: Metrics;
}

/** Carries out the steps of a Machine's plan. */
export class MachineApplier {
  constructor(private readonly context: ApplierContext) {}

  async apply(ctx: Context, machine: Machine, step: MachineStep): Promise<unknown> {
    const { observer, bootstrap, machines, nodes } = this.context;
    switch (step.kind) {
      case 'add-finalizer':
        return machines.addFinalizer(ctx, machine, MACHINE_FINALIZER);
      case 'remove-finalizer':
        return machines.removeFinalizer(ctx, machine, MACHINE_FINALIZER);
      case 'set-provider-id':
        return machines.patch(ctx, machine, { spec: { providerID: step.providerID } });
      case 'delete-bootstrap-token':
        return bootstrap.deleteToken(ctx, machine);
      case 'launch-instance':
        return this.#launch(ctx, machine, step.launch);
      case 'tag-instance':
        return (await this.#launcher(ctx, machine)).tag(ctx, step.instanceId, step.tags);
      case 'link-public-ip':
        return (await this.#launcher(ctx, machine)).linkPublicIp(ctx, step.instanceId, step.ipPool);
      case 'terminate-instance':
        await (await this.#launcher(ctx, machine)).terminate(ctx, step.instanceId);
        observer.timers.track(machine, 'terminated', false);
        return observer.timers.track(machine, 'terminated', true);
      case 'update-node': {
        const { node, labels, taints } = step;
        const patch = { metadata: { labels }, ...(taints && { spec: { taints } }) };
        return nodes.patch(ctx, node, patch, { type: 'merge', unchanged: taints !== undefined });
      }
      case 'cordon-node':
        return nodes.patch(ctx, step.node, {
          metadata: { labels: { [EXCLUDE_LABEL]: 'true' } },
          spec: { unschedulable: true },
        });
      case 'delete-node':
        return nodes.delete(ctx, step.node);
      case 'evict-pod':
        return evict(ctx, observer.scope.client, step.pod).catch((error: unknown) => {
          throw explainEviction(step.pod, error);
        });
    }
  }

  #launcher(ctx: Context, machine: Machine): Promise<Launcher> {
    const { observer } = this.context;
    return observer.secrets.launcher(ctx, credentialsOf(observer.scope, machine));
  }

  /** Sends the attempt's request, and notes the answer. The next plan takes that into the status. */
  async #launch(ctx: Context, machine: Machine, launch: Launch): Promise<void> {
    const { observer, metrics } = this.context;
    const { scope, attempts, holds } = observer;
    const launcher = await this.#launcher(ctx, machine);
    const request = await this.#requestFor(ctx, machine, launch);
    const attempt = attempts.of(machine, launch);
    const count = (result: string): void => metrics.machineLaunches.inc({ pool: machine.spec.pool, result });
    try {
      attempt.instance = await launcher.launch(ctx, launch.api, request);
      count('launched');
    } catch (error) {
      if (error instanceof UserError || (error instanceof CloudError && NOT_TAKEN.includes(error.kind)))
        throw error;
      if (!(error instanceof CloudError) || UNCLEAR.includes(error.kind)) {
        Object.assign(attempt, { unclearAt: performance.now(), refusal: undefined });
        count('unclear');
        throw error;
      }
      attempt.refusal = error.message;
      count('refused');
      const pool = poolOf(scope, machine);
      // If the next attempt goes to another API, the refusal says nothing about it.
      if (pool && launcher.api === launch.api) holds.noteRefusal(pool, launch, error);
    } finally {
      attempt.sentAt = performance.now();
    }
  }

  async #requestFor(ctx: Context, machine: Machine, launch: Launch): Promise<LaunchRequest> {
    const { template } = launch;
    return {
      clientToken: launch.clientToken,
      imageId: launch.imageID,
      type: launch.instanceType,
      subnetId: launch.subnetID,
      groupIds: launch.securityGroupIDs,
      userData: await this.#userDataFor(ctx, machine, launch),
      rootDevice: launch.rootDevice,
      rootVolumeGiB: template.rootVolume?.sizeGiB,
      keyName: template.keyName,
      instanceProfile: template.instanceProfile,
      tags: instanceTagsOf(this.context.observer.scope.cloud.cluster, machine, template),
    };
  }

  async #userDataFor(ctx: Context, machine: Machine, launch: Launch): Promise<Buffer> {
    const { observer, bootstrap } = this.context;
    const { key, delivery } = userDataOf(launch.template);
    if (delivery !== 'Direct') return Buffer.from(await bootstrap.scriptFor(ctx, machine, launch));
    const entries = await observer.secrets.userData(ctx, launch.template);
    checkUserData(observer.scope.cloud, launch.template, entries);
    return entries.get(key) as Buffer;
  }
}

function explainEviction(pod: Pod, error: unknown): unknown {
  if (!(error instanceof KubeError)) return error;
  const cause = error.causes.find(({ reason }) => reason === 'DisruptionBudget')?.message ?? error.message;
  const remedy = hasStatus(error, 403)
    ? 'Grant "create" on "pods/eviction".'
    : "Let the budget allow it, or set the pool's drainTimeout.";
  return new UserError(
    `The pod ${keyOf(pod)} cannot be evicted. ${cause.replace(/\.?$/, '.')} ${remedy}`,
    'EvictionRefused',
  );
}
