import type { Logger } from 'pino';
import { type Backoff, backoffMs } from '../base/backoff.ts';
import type { Context } from '../base/context.ts';
import { messageOf, UserError } from '../base/errors.ts';
import { pause } from './abort.ts';
import type { KubeClient, WatchEvent } from './client.ts';
import { hasStatus, KubeError, stackField } from './errors.ts';
import type { KubeObject, Resource, Untrimmed } from './objects.ts';
import { collectionPath } from './resource.ts';
import { type ChangeHandler, Store } from './store.ts';

export interface WatchSettings {
  /** Limits a namespaced resource to one namespace, for which a Role is enough. */
  readonly namespace?: string;
  readonly pageSize: number;
  /**
   * The server is asked to end each watch after one to two times this long. It sends no bookmark while
   * nothing changes, so only this timeout distinguishes an idle cluster from a dead connection.
   */
  readonly timeoutSeconds: number;
  readonly backoff: Backoff;
}

const DEFAULT_SETTINGS: WatchSettings = {
  pageSize: 500,
  timeoutSeconds: 30,
  backoff: { firstMs: 250, maxMs: 15_000 },
};

/** A watch that lasts this long was healthy, however it ends. One that ends sooner is not renewed at once. */
const HEALTHY_WATCH_MS = 900;

type ListOptions = Partial<Pick<WatchSettings, 'namespace' | 'pageSize'>> & {
  readonly fieldSelector?: string;
};

interface Page {
  readonly kind: string;
  readonly metadata: { readonly resourceVersion: string; readonly continue?: string };
  readonly items: readonly Untrimmed[];
}

/** All objects of one resource as they are now, read once, in pages. */
export async function listAll<T extends KubeObject>(
  ctx: Context,
  client: KubeClient,
  resource: Resource<T>,
  { namespace, fieldSelector, pageSize = DEFAULT_SETTINGS.pageSize }: ListOptions = {},
): Promise<{ objects: T[]; version: string }> {
  const objects: T[] = [];
  const path = collectionPath(resource, namespace);
  const query = new URLSearchParams({ limit: String(pageSize), ...(fieldSelector && { fieldSelector }) });
  for (;;) {
    const { kind, items, metadata } = await client.get<Page>(ctx, `${path}?${query.toString()}`);
    if (kind !== `${resource.kind}List`) throw new Error(`The answer is not a list of ${resource.plural}.`);
    for (const item of items) objects.push(resource.trim(item));
    if (!metadata.continue) return { objects, version: metadata.resourceVersion };
    if (metadata.continue === query.get('continue'))
      throw new Error('The API server returned the same page twice.');
    query.set('continue', metadata.continue);
  }
}

/** All objects of one resource, kept current by a single list-and-watch loop. */
export class WatchCache<T extends KubeObject> {
  readonly resource: Resource<T>;
  readonly #client: KubeClient;
  readonly #log: Logger;
  readonly #settings: WatchSettings;
  readonly #store = new Store<T>((before, after) => this.#notify(before, after));
  readonly #handlers: ChangeHandler<T>[] = [];
  #synced: Promise<void> | undefined;
  /** Where the next watch starts. Without it, a list comes first. */
  #resumeFrom: string | undefined;
  #lastSyncAt = -Infinity;
  #failures = 0;

  constructor(client: KubeClient, resource: Resource<T>, log: Logger, settings: Partial<WatchSettings> = {}) {
    this.resource = resource;
    this.#client = client;
    this.#log = log.child({ resource: resource.plural });
    this.#settings = { ...DEFAULT_SETTINGS, ...settings };
  }

  /** Resolves once the first list is in. The cache then stays current until the signal aborts. */
  start(ctx: Context): Promise<void> {
    this.#synced ??= this.#firstList(ctx).then(() => void this.#listAndWatch(ctx));
    return this.#synced;
  }

  get(key: string): T | undefined {
    return this.#store.get(key);
  }

  get size(): number {
    return this.#store.size;
  }

  list(): T[] {
    return this.#store.list();
  }

  /** Calls `handler` for each change from now on. A replaced object is a deletion, then an addition. */
  onChange(handler: ChangeHandler<T>): void {
    this.#handlers.push(handler);
  }

  /** The time since the server last showed the cache to be current: about a minute at most, while all is well. */
  get watchAgeMs(): number {
    return performance.now() - this.#lastSyncAt;
  }

  /** Caches the reply to a write without waiting for the watch. */
  recordWrite(object: T): void {
    this.#store.ownUpdate(object);
  }

  /** Removes an object that we deleted without waiting for the watch. */
  recordDeletion(object: T): void {
    this.#store.ownDeletion(object);
  }

  async #firstList(ctx: Context): Promise<void> {
    while (this.#resumeFrom === undefined) {
      ctx.signal.throwIfAborted();
      try {
        await this.#list(ctx);
      } catch (error) {
        if (hasStatus(error, 401, 403)) throw this.#explainDenial(error);
        await this.#backOff(ctx, error);
      }
    }
    this.#failures = 0;
  }

  async #listAndWatch(ctx: Context): Promise<void> {
    while (!ctx.signal.aborted) {
      try {
        await (this.#resumeFrom === undefined ? this.#list(ctx) : this.#watch(ctx, this.#resumeFrom));
      } catch (error) {
        // 410 means that our version has expired, and 504 that the server has not reached it.
        if (hasStatus(error, 410, 504)) this.#resumeFrom = undefined;
        await this.#backOff(ctx, hasStatus(error, 401, 403) ? this.#explainDenial(error) : error);
      }
    }
  }

  async #list(ctx: Context): Promise<void> {
    let version: string | undefined;
    await this.#store.replace(async () => {
      const listed = await listAll(ctx, this.#client, this.resource, this.#settings);
      version = listed.version;
      return listed.objects;
    });
    this.#resumeFrom = version;
    this.#lastSyncAt = performance.now();
  }

  async #watch(ctx: Context, resourceVersion: string): Promise<void> {
    const timeoutSeconds = Math.floor(this.#settings.timeoutSeconds * (1 + Math.random()));
    const startedAt = performance.now();
    const wasHealthy = (): boolean => performance.now() - startedAt >= HEALTHY_WATCH_MS;
    try {
      const options = { resourceVersion, timeoutSeconds };
      const path = collectionPath(this.resource, this.#settings.namespace);
      await this.#client.watch(ctx, path, options, (event) => this.#receive(event));
    } finally {
      if (wasHealthy()) this.#failures = 0;
    }
    if (!wasHealthy()) throw new Error('The API server ended the watch at once');
    this.#lastSyncAt = performance.now();
  }

  #receive({ type, object }: WatchEvent): void {
    if (type === 'DELETED') this.#store.watchedDeletion(this.resource.trim(object));
    else if (type !== 'BOOKMARK') this.#store.watchedUpdate(this.resource.trim(object));
    this.#resumeFrom = object.metadata.resourceVersion;
    this.#lastSyncAt = performance.now();
  }

  async #backOff({ signal }: Context, error: unknown): Promise<void> {
    if (signal.aborted) return;
    const askedMs = error instanceof KubeError ? (error.retryAfterMs ?? 0) : 0;
    const retryInMs = Math.round(Math.max(askedMs, backoffMs(this.#settings.backoff, ++this.#failures)));
    const isRoutine = hasStatus(error, 410) && this.#failures === 1;
    this.#log[isRoutine ? 'debug' : 'warn'](
      { retryInMs },
      `Cannot follow ${this.resource.plural}, and will try again. ${messageOf(error)}`,
    );
    await pause(retryInMs, signal);
  }

  #explainDenial(error: unknown): UserError {
    const { identity } = this.#client;
    const { namespace } = this.#settings;
    const role = namespace ? `a Role in ${namespace}` : 'a ClusterRole';
    const remedy = hasStatus(error, 401)
      ? `The credentials of ${identity} were not accepted: renew its token or client certificate.`
      : `Grant ${identity} "list" and "watch" on "${this.resource.plural}" in ${role}.`;
    return new UserError(`${remedy} ${messageOf(error)}`, 'AccessDenied');
  }

  #notify(before: T | undefined, after: T | undefined): void {
    for (const handler of this.#handlers) {
      try {
        handler(before, after);
      } catch (error) {
        this.#log.error(stackField(this.#log, error), `A change handler failed: ${messageOf(error)}`);
      }
    }
  }
}
