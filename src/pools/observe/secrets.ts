import type { Context } from '../../base/context.ts';
import { Launcher } from '../../cloud/inventory/launcher.ts';
import { asText, readSecret } from '../../kube/secret.ts';
import type { Template } from '../api/types.ts';
import type { PoolScope } from './scope.ts';

/** The Secrets that pools name. Machines that need one at about the same time share a read. */
export class PoolSecrets {
  readonly #reads = new Map<
    string,
    { readonly at: number; readonly entries: Promise<Map<string, Buffer>> }
  >();

  constructor(private readonly scope: PoolScope) {}

  read(ctx: Context, name: string, setting: string): Promise<ReadonlyMap<string, Buffer>> {
    const { client, options } = this.scope;
    const now = performance.now();
    for (const [key, { at }] of this.#reads) if (now - at > options.pollPeriodMs / 2) this.#reads.delete(key);
    const read = this.#reads.get(name) ?? {
      at: now,
      entries: readSecret(ctx, client, { namespace: options.namespace, name }, setting),
    };
    this.#reads.set(name, read);
    return read.entries;
  }

  userData(ctx: Context, { userData }: Template): Promise<ReadonlyMap<string, Buffer>> {
    return this.read(ctx, userData.secretName, 'userData.secretName');
  }

  /** Without a name, the controller's own keys are used. */
  async launcher(ctx: Context, name: string | undefined): Promise<Launcher> {
    const { cloud, options } = this.scope;
    if (name === undefined) return cloud.launchers.own;
    return cloud.launchers.withKeysIn({
      title: `the Secret ${options.namespace}/${name}`,
      read: () => this.read(ctx, name, 'credentials.secretName').then(asText),
    });
  }
}
