import type { Context } from '../base/context.ts';
import type { KubeClient, PatchType } from './client.ts';
import { KubeError } from './errors.ts';
import { keyOf, pathOf, type KubeObject, type Untrimmed } from './objects.ts';
import type { WatchCache } from './watch-cache.ts';

export interface WriteOptions {
  /** Refuse the write if the object has changed at all. Needed whenever a patch replaces a shared list. */
  readonly unchanged?: boolean;
}

export interface PatchOptions extends WriteOptions {
  readonly subresource?: 'status';
  /** Strategic by default. */
  readonly type?: PatchType;
}

/**
 * Writes to cached objects. A write never lands on another object of the same name: it fails as a conflict.
 * Each reply goes into the cache at once, so the next reconcile does not repeat the write, however far the
 * watch lags.
 */
export class ObjectWriter<T extends KubeObject> {
  readonly #client: KubeClient;
  readonly #cache: WatchCache<T>;

  constructor(client: KubeClient, cache: WatchCache<T>) {
    this.#client = client;
    this.#cache = cache;
  }

  async patch(ctx: Context, object: T, patch: object, options: PatchOptions = {}): Promise<T> {
    const { resource } = this.#cache;
    const path = pathOf(resource, object) + (options.subresource ? `/${options.subresource}` : '');
    const { metadata } = patch as { metadata?: object };
    const guarded = { ...patch, metadata: { ...metadata, ...preconditions(object, options) } };
    const reply = await this.#client
      .patch<Untrimmed>(ctx, path, guarded, options.type)
      .catch((error: unknown) => {
        throw asConflict(error, object) ?? error;
      });

    const written = resource.trim(reply);
    // Removing the last finalizer completes a deletion, and the reply is all that is left of the object.
    if (written.metadata.deletionTimestamp && !isHeld(written)) this.#cache.recordDeletion(written);
    else this.#cache.recordWrite(written);
    return written;
  }

  async delete(ctx: Context, object: T, options: WriteOptions = {}): Promise<void> {
    const { resource } = this.#cache;
    // The reply is the object or a bare Status; either has metadata.
    const reply = await this.#client.delete<Untrimmed>(ctx, pathOf(resource, object), {
      preconditions: preconditions(object, options),
    });
    if (isHeld(reply)) this.#cache.recordWrite(resource.trim(reply));
    else this.#cache.recordDeletion(object);
  }
}

function preconditions({ metadata: { uid, resourceVersion } }: KubeObject, options: WriteOptions): object {
  return options.unchanged ? { uid, resourceVersion } : { uid };
}

function isHeld({ metadata }: Untrimmed): boolean {
  return Boolean(metadata.finalizers?.length);
}

/** The API server calls two patches invalid whose only fault is that our view of the object was outdated. */
function asConflict(error: unknown, object: KubeObject): KubeError | undefined {
  if (!(error instanceof KubeError) || error.status !== 422) return undefined;
  const conflict = (what: string): KubeError =>
    new KubeError({ code: 409, reason: 'Conflict', message: `${object.kind} ${keyOf(object)} ${what}` });
  for (const { field, reason } of error.causes) {
    if (field === 'metadata.uid') return conflict('was replaced by another of the same name');
    if (field === 'metadata.finalizers' && reason === 'FieldValueForbidden')
      return conflict('is being deleted');
  }
  return undefined;
}
