import { isDeepStrictEqual } from 'node:util';
import type { Context } from '../base/context.ts';
import type { KubeClient } from './client.ts';
import { hasStatus, isConflict, isNotFound } from './errors.ts';
import { acquiredBy, type Lease, LEASES, type LeaseSpec, released } from './lease.ts';
import { collectionPath, objectPath } from './resource.ts';

const WATCH_SECONDS = 60;

export interface LockSettings {
  readonly namespace: string;
  readonly name: string;
  /** Unique to this process. */
  readonly identity: string;
  readonly leaseDurationMs: number;
}

/** Single attempts on a Lease, by client-go's rules, so that Go candidates and ours exclude each other. */
export class LeaseLock {
  /** The last copy seen, unless the Lease has since been found missing. */
  lease: Lease | undefined;
  /** Kept when the Lease is deleted, because its holder may still be running. */
  #observed: { readonly spec: LeaseSpec; readonly at: number } = { spec: {}, at: 0 };
  readonly #path: string;

  constructor(
    private readonly client: KubeClient,
    private readonly settings: LockSettings,
    private readonly onSlowPath: () => void,
  ) {
    this.#path = objectPath(LEASES, settings);
  }

  get holder(): string | undefined {
    return this.#observed.spec.holderIdentity || undefined;
  }

  get isOurs(): boolean {
    return this.holder === this.settings.identity;
  }

  /** Timed on our own clock from when we last saw the record change. Its timestamps are never trusted. */
  get freeInMs(): number {
    if (!this.holder || this.isOurs) return 0;
    const { spec, at } = this.#observed;
    return Math.max(0, at + (spec.leaseDurationSeconds ?? 0) * 1000 - performance.now());
  }

  /** Takes or renews the Lease. Resolves to false if another candidate has it or was quicker. */
  async claim(ctx: Context): Promise<boolean> {
    const { identity, leaseDurationMs } = this.settings;
    const write = (): Promise<boolean> =>
      this.#write(ctx, acquiredBy(identity, leaseDurationMs, this.lease && this.#observed.spec));
    if (this.isOurs && this.lease) {
      if (await write()) return true;
      this.onSlowPath();
    }
    await this.#read(ctx);
    return this.freeInMs === 0 && write();
  }

  /** Reads first, because a claim that timed out may have succeeded. */
  async release(ctx: Context): Promise<boolean> {
    await this.#read(ctx);
    return this.isOurs && this.lease !== undefined && this.#write(ctx, released(this.lease.spec));
  }

  /** Calls back on each change since the last copy seen, until the server ends the watch. */
  watch(ctx: Context, onChange: () => void): Promise<void> {
    if (!this.lease) return Promise.resolve();
    const { namespace, name } = this.settings;
    const options = {
      resourceVersion: this.lease.metadata.resourceVersion,
      timeoutSeconds: WATCH_SECONDS,
      fieldSelector: `metadata.name=${name}`,
    };
    return this.client.watch(ctx, collectionPath(LEASES, namespace), options, ({ type }) => {
      if (type !== 'BOOKMARK') onChange();
    });
  }

  async #read(ctx: Context): Promise<void> {
    try {
      this.#observe(await this.client.get<Lease>(ctx, this.#path));
    } catch (error) {
      if (!isNotFound(error)) throw error;
      // Its holder may have renewed it since we last looked.
      if (this.lease) this.#observed = { ...this.#observed, at: performance.now() };
      this.lease = undefined;
    }
  }

  async #write(ctx: Context, spec: LeaseSpec): Promise<boolean> {
    const { lease, client, settings } = this;
    try {
      this.#observe(
        await (lease
          ? client.replace<Lease>(ctx, this.#path, { ...lease, spec })
          : client.create<Lease>(ctx, collectionPath(LEASES, settings.namespace), {
              metadata: { name: settings.name },
              spec,
            })),
      );
      return true;
    } catch (error) {
      if (isConflict(error) || (lease && hasStatus(error, 404))) return false;
      throw error;
    }
  }

  #observe(lease: Lease): void {
    const { spec = {} } = lease;
    this.lease = lease;
    if (!isDeepStrictEqual(spec, this.#observed.spec)) this.#observed = { spec, at: performance.now() };
  }
}
