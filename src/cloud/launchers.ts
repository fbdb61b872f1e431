import { isDeepStrictEqual } from 'node:util';
import type { AwsCredentialIdentity } from '@smithy/types';
import type { Logger } from 'pino';
import { ApiInvoker } from './calls/api-invoker.ts';
import type { Keys } from './calls/auth-circuit-breaker.ts';
import { catalogueOf, connectDrivers, MACHINE_DRIVERS } from './dispatch/catalogue.ts';
import type { ApiPreference } from './profiles/profile.ts';
import { Dispatcher } from './dispatch/dispatcher.ts';
import type { Inventory } from './inventory/inventory.ts';
import { Launcher } from './inventory/launcher.ts';
import type { ReadLag } from './inventory/read-lag.ts';
import type { Access } from './startup/access.ts';
import { environmentWith, type SecretStore } from './startup/credentials/secret.ts';

export interface LaunchersOptions {
  readonly access: Access;
  readonly invoker: ApiInvoker;
  readonly inventory: Inventory;
  readonly lag: ReadLag;
  readonly apiPreference?: ApiPreference;
  readonly log: Logger;
}

/** One launcher for each set of keys. Each finds out its own rights, and has its own guard against refused keys. */
export class Launchers {
  #own: Launcher | undefined;
  readonly #bySecret = new Map<string, { readonly keys: GivenKeys; readonly launcher: Launcher }>();

  constructor(private readonly options: LaunchersOptions) {}

  /** With the controller's own keys. */
  get own(): Launcher {
    const { access, invoker } = this.options;
    return (this.#own ??= this.#create(access, invoker, access.keys));
  }

  /** With the keys that the Secret holds now. Nothing else is read from it, and there is no fallback. */
  async withKeysIn(secret: SecretStore): Promise<Launcher> {
    const { access, invoker } = this.options;
    const identity = await (await environmentWith(secret, access.profile, {})).keys.provider();
    let known = this.#bySecret.get(secret.title);
    if (!known) {
      const keys = new GivenKeys(identity);
      const launcher = this.#create({ ...access, credentials: keys.provider }, invoker.withKeys(keys), keys);
      this.#bySecret.set(secret.title, (known = { keys, launcher }));
    }
    known.keys.use(identity);
    return known.launcher;
  }

  #create(access: Access, invoker: ApiInvoker, keys: Keys): Launcher {
    const { inventory, lag, apiPreference, log } = this.options;
    // A pool cannot do without any of its rights, so none is a capability.
    const profile = { ...access.profile, rights: { ...access.profile.rights, capabilities: [] } };
    const dispatcher = new Dispatcher({
      invoker,
      profile,
      catalogue: catalogueOf(profile, apiPreference, MACHINE_DRIVERS),
      clients: connectDrivers(MACHINE_DRIVERS, access, invoker),
      log,
    });
    return new Launcher(dispatcher, { profile, inventory, keys, lag });
  }
}

/** Keys that their owner replaces. */
class GivenKeys implements Keys {
  keyVersion = 0;

  constructor(private identity: AwsCredentialIdentity) {}

  // Marked as expired, or the SDK would keep them for ever.
  readonly provider = (): Promise<AwsCredentialIdentity> =>
    Promise.resolve({ ...this.identity, expiration: new Date() });

  use(identity: AwsCredentialIdentity): void {
    if (!isDeepStrictEqual(identity, this.identity)) this.keyVersion++;
    this.identity = identity;
  }

  refresh(): Promise<void> {
    return Promise.resolve();
  }
}
