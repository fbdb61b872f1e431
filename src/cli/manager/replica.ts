import type { Cloud } from '../../cloud/cloud.ts';
import type { CloudConnection } from '../../cloud/connect.ts';
import { onAbort } from '../../kube/abort.ts';
import { KubeClient } from '../../kube/client.ts';
import type { Connection } from '../../kube/connection.ts';
import type { ControllerContext } from '../../kube/controller.ts';
import { asServiceAccount } from '../../kube/service-account.ts';
import type { ControllerDef } from '../controllers/definition.ts';
import type { Flags } from '../flags/flags.ts';

/** A process that has started up, and can launch controllers as soon as it leads. */
export class Replica {
  #cloud: Cloud | undefined;

  constructor(
    private readonly shared: Omit<ControllerContext, 'signal' | 'client' | 'clientOf'>,
    private readonly connection: Connection,
    private readonly cloudConnection: CloudConnection,
    private readonly flags: Flags,
  ) {}

  /** Resolves once `signal` has aborted and the last write has ended. Rejects if one may yet take effect. */
  async run(controllers: readonly ControllerDef[], signal: AbortSignal): Promise<void> {
    const { metrics, log } = this.shared;
    const cloud = (this.#cloud ??= this.cloudConnection.open(this.flags['leader-elect']));
    const clientOf = (account: string): KubeClient => this.#clientFor(account, signal);
    const started = controllers.flatMap(({ alias, account, create }) => {
      const context = { ...this.shared, client: clientOf(account), clientOf, signal };
      const controller = create(context, cloud, this.flags);
      return controller ? [{ alias, running: controller.run() }] : [];
    });
    const names = started.map(({ alias }) => alias);
    for (const name of names)
      metrics.runningControllers.set({ name, manager: 'cloud-controller-manager' }, 1);
    log.info({ controllers: names }, 'controllers started');
    await Promise.all([
      ...started.map(({ running }) => running),
      new Promise((resolve) => onAbort(signal, resolve)),
    ]);
    if (!(await this.cloudConnection.settleWrites()))
      throw new Error('The result of a cloud write is unknown.');
  }

  #clientFor(account: string, signal: AbortSignal): KubeClient {
    const { sharedClient, metrics, log } = this.shared;
    if (!this.flags['use-service-account-credentials']) return sharedClient;
    const connection = asServiceAccount(
      { signal, priority: 'urgent' },
      this.connection,
      sharedClient,
      account,
    );
    return new KubeClient(connection, { metrics, log });
  }
}
