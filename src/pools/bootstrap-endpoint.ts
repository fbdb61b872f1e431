import { createHash } from 'node:crypto';
import type { Logger } from 'pino';
import type { Context } from '../base/context.ts';
import { messageOf } from '../base/errors.ts';
import { FRESH } from '../cloud/inventory/list-cache.ts';
import { isConflict } from '../kube/errors.ts';
import { EventRecorder } from '../kube/events.ts';
import { keyOf } from '../kube/objects.ts';
import type { Metrics } from '../metrics/metrics.ts';
import { instanceIdOf, isDeleted, openLaunchOf, phaseOf } from './api/machines.ts';
import { joinTimeoutMs, userDataOf } from './api/template.ts';
import type { Launch, Machine } from './api/types.ts';
import { PoolObserver } from './observe/observer.ts';
import { poolOf, type PoolScope } from './observe/scope.ts';
import { checkUserData } from './observe/template-checks.ts';
import { StatusWriter } from './api/status-writer.ts';
import { bootstrapAddresses, checkDelivery } from './observe/delivery.ts';
import { filesFor, KUBEADM_FILE, toTar } from './bootstrap/files.ts';
import { BootstrapIdentity, loadIdentity } from './bootstrap/identity.ts';
import { createToken, deleteToken, joinConfiguration, readClusterInfo } from './bootstrap/kubeadm.ts';
import { bootstrapScript } from './bootstrap/script.ts';
import { serveBootstrap, type BootstrapReply, type BootstrapRequest } from './bootstrap/server.ts';

export interface EndpointContext {
  readonly observer: PoolObserver;
  readonly status: StatusWriter<Machine>;
  readonly events: EventRecorder;
  readonly metrics: Metrics;
  readonly log: Logger;
}

/** Gives each Verified instance its secrets: to the one instance, from its own address, and to one claim. */
export class BootstrapEndpoint {
  /** Why it does not listen. */
  problem: string | undefined = 'It is starting.';
  #identity: BootstrapIdentity | undefined;
  readonly #scope: PoolScope;

  constructor(private readonly context: EndpointContext) {
    this.#scope = context.observer.scope;
  }

  /** Does nothing once it listens, so call it again and again. It never rejects. */
  async start(ctx: Context): Promise<void> {
    const { metrics, log } = this.context;
    const { bootstrapPort: port } = this.#scope.options;
    if (port === 0 || this.problem === undefined) return;
    try {
      const identity = await this.#identityOf(ctx);
      await serveBootstrap(ctx.signal, {
        port,
        keyPair: identity.keyPair,
        answer: (request) =>
          this.#answer(ctx, identity, request).catch((error: unknown) => {
            if (!isConflict(error))
              log.warn({ peer: request.peer }, `Cannot answer a bootstrap request yet. ${messageOf(error)}`);
            return 503;
          }),
        onStatus: (code) => metrics.bootstrapRequests.inc({ code }),
        log,
      });
      this.problem = undefined;
      log.info({ port }, 'bootstrap endpoint listening');
    } catch (error) {
      const problem = `It cannot start on port ${port}. ${messageOf(error)}`;
      if (problem !== this.problem && !ctx.signal.aborted)
        log.error(`The bootstrap endpoint is off. ${problem}`);
      this.problem = problem;
    }
  }

  /** The user data of a Verified instance. */
  async scriptFor(ctx: Context, machine: Machine, launch: Launch): Promise<string> {
    const scope = this.#scope;
    await checkDelivery(ctx, scope, 'Verified');
    const identity = await this.#identityOf(ctx);
    return bootstrapScript({
      addresses: bootstrapAddresses(scope),
      port: scope.options.bootstrapPort,
      pin: identity.pin,
      ticket: identity.ticketFor(machine, launch),
      timeoutMs: joinTimeoutMs(poolOf(scope, machine)),
    });
  }

  async deleteToken(ctx: Context, machine: Machine): Promise<void> {
    const { launch, bootstrap } = machine.status ?? {};
    if (!launch || !bootstrap) return;
    await deleteToken(ctx, this.#scope.client, (await this.#identityOf(ctx)).bootstrapTokenFor(launch));
    await this.context.status.write(ctx, machine, { bootstrap: { ...bootstrap, hasToken: false } });
  }

  async #identityOf(ctx: Context): Promise<BootstrapIdentity> {
    const { client, cloud, options } = this.#scope;
    return (this.#identity ??= await loadIdentity(ctx, client, cloud.cluster, options.namespace));
  }

  async #answer(
    ctx: Context,
    identity: BootstrapIdentity,
    request: BootstrapRequest,
  ): Promise<BootstrapReply> {
    const { events, status, log } = this.context;
    const scope = this.#scope;
    const ticket = identity.verify(request.ticket);
    const find = (): Machine | undefined =>
      scope.machines().find(({ metadata }) => metadata.uid === ticket?.machineUid);
    const asked = ticket && find();
    if (!asked || openLaunchOf(asked)?.clientToken !== ticket.clientToken) {
      log.debug({ peer: request.peer }, 'refused a bootstrap request without a valid ticket');
      return 403;
    }
    if (!isDeleted(asked) && phaseOf(asked) !== 'Failed' && !asked.spec.providerID) return 503;

    const claimHash = createHash('sha256').update(request.claim).digest('hex');
    const refuse = (why: string): 403 => {
      const message = `A request from ${request.peer} for this Machine's secrets was refused: ${why}.`;
      events.warning(asked, 'BootstrapRefused', message);
      log.warn({ machine: keyOf(asked) }, message);
      return 403;
    };
    const early = whyRefused(scope, asked, claimHash);
    if (early) return refuse(early);
    const instanceId = instanceIdOf(asked) ?? '';
    const instance = (await scope.cloud.inventory.instances.byId(ctx, [instanceId], FRESH)).get(instanceId);
    if (!instance) return 503;
    if (instance.privateIp !== request.peer) return refuse(`that is not the private IP of ${instanceId}`);

    // The Machine may have changed during the read. From here on, its version guards the claim.
    const machine = find();
    const launch = machine && openLaunchOf(machine);
    if (!machine || !launch) return 403;
    const late = whyRefused(scope, machine, claimHash);
    if (late) return refuse(late);
    const hasToken = userDataOf(launch.template).delivery === 'Kubeadm';
    const claimed = await status.write(ctx, machine, { bootstrap: { claimHash, hasToken } });
    const files = await this.#filesFor(ctx, identity, claimed, launch).catch((error: unknown) => {
      events.warning(
        claimed,
        'BootstrapFailed',
        `${instanceId} cannot be given its secrets. ${messageOf(error)}`,
      );
      throw error;
    });
    events.normal(claimed, 'Bootstrapped', `Gave ${instanceId} its secrets.`);
    return toTar(files);
  }

  async #filesFor(
    ctx: Context,
    identity: BootstrapIdentity,
    machine: Machine,
    launch: Launch,
  ): Promise<Map<string, Buffer>> {
    const scope = this.#scope;
    const entries = await this.context.observer.secrets.userData(ctx, launch.template);
    checkUserData(scope.cloud, launch.template, entries);
    const files = filesFor(machine, launch, entries);
    if (userDataOf(launch.template).delivery !== 'Kubeadm') return files;

    const token = identity.bootstrapTokenFor(launch);
    const configuration = joinConfiguration(machine, launch, await readClusterInfo(ctx, scope.client), token);
    await createToken(ctx, scope.client, machine, token, joinDeadlineOf(scope, machine));
    return files.set(KUBEADM_FILE, Buffer.from(configuration));
  }
}

function whyRefused(scope: PoolScope, machine: Machine, claimHash: string): string | undefined {
  const earlier = machine.status?.bootstrap?.claimHash;
  if (earlier !== undefined && earlier !== claimHash) return 'they were given to another claim already';
  if (scope.nodeIndex.nodeOn(instanceIdOf(machine)) || machine.status?.nodeName)
    return 'its Node has joined already';
  if (isDeleted(machine) || phaseOf(machine) !== 'Booting') return 'it is no longer booting';
  return Date.now() > joinDeadlineOf(scope, machine) ? 'its joinTimeout has passed' : undefined;
}

function joinDeadlineOf(scope: PoolScope, machine: Machine): number {
  return Date.parse(machine.status?.launch?.at ?? '') + joinTimeoutMs(poolOf(scope, machine));
}
