import type { Context } from '../base/context.ts';
import type { KubeClient } from './client.ts';
import { KubeError } from './errors.ts';
import { keyOf, type KubeObject, type PatchType, type Untrimmed } from './objects.ts';
import { objectPath } from './resource.ts';
import type { WatchCache } from './watch-cache.ts';

export interface WriteOptions {
  /** Refuse the write if the object has changed at all. Needed whenever a patch replaces a shared list. */
  readonly unchanged?: boolean;
}

export interface PatchOptions extends WriteOptions {
  readonly subresource?: 'status';
  /** The resource's `patchType` by default. */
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
    const { subresource, type = resource.patchType } = options;
    const path = objectPath(resource, object.metadata) + (subresource ? `/${subresource}` : '');
    // The status endpoint of a custom resource ignores the UID, so only the version reveals a replaced object.
    const unchanged = options.unchanged || (subresource !== undefined && resource.patchType === 'merge');
    const { metadata } = patch as { metadata?: object };
    const guarded = { ...patch, metadata: { ...metadata, ...preconditions(object, { unchanged }) } };
    const reply = await this.#client.patch<Untrimmed>(ctx, path, guarded, type).catch((error: unknown) => {
      throw asConflict(error, object) ?? error;
    });

    const written = resource.trim(reply);
    // Removing the last finalizer completes a deletion, and the reply is all that is left of the object.
    if (written.metadata.deletionTimestamp && !hasFinalizers(written)) this.#cache.recordDeletion(written);
    else this.#cache.recordWrite(written);
    return written;
  }

  /** Writes nothing if the object has the finalizer already. `status` is as for `removeFinalizer`. */
  async addFinalizer(ctx: Context, object: T, finalizer: string, status?: object): Promise<T> {
    const { finalizers } = object.metadata;
    if (finalizers.includes(finalizer)) return object;
    return this.#patchFinalizers(
      ctx,
      object,
      {
        strategic: { finalizers: [finalizer] },
        merge: { finalizers: [...finalizers, finalizer] },
      },
      status,
    );
  }

  /** `status` is patched in the same write. That needs a resource whose `finalizerSubresource` is `status`. */
  removeFinalizer(ctx: Context, object: T, finalizer: string, status?: object): Promise<T> {
    const metadata = {
      strategic: { '$deleteFromPrimitiveList/finalizers': [finalizer] },
      merge: { finalizers: object.metadata.finalizers.filter((other) => other !== finalizer) },
    };
    return this.#patchFinalizers(ctx, object, metadata, status);
  }

  async delete(ctx: Context, object: T, options: WriteOptions = {}): Promise<void> {
    const { resource } = this.#cache;
    // The reply is the object or a bare Status; either has metadata.
    const reply = await this.#client.delete<Untrimmed>(ctx, objectPath(resource, object.metadata), {
      preconditions: preconditions(object, options),
    });
    if (hasFinalizers(reply)) this.#cache.recordWrite(resource.trim(reply));
    else this.#cache.recordDeletion(object);
  }

  /** A merge patch replaces the whole list, so it must fail if another writer has changed the object. */
  #patchFinalizers(
    ctx: Context,
    object: T,
    metadata: Record<PatchType, object>,
    status?: object,
  ): Promise<T> {
    const { patchType, finalizerSubresource } = this.#cache.resource;
    const options = { subresource: finalizerSubresource, unchanged: patchType === 'merge' };
    return this.patch(ctx, object, { metadata: metadata[patchType], status }, options);
  }
}

function preconditions({ metadata: { uid, resourceVersion } }: KubeObject, options: WriteOptions): object {
  return options.unchanged ? { uid, resourceVersion } : { uid };
}

function hasFinalizers({ metadata }: Untrimmed): boolean {
  return Boolean(metadata.finalizers?.length);
}

/** The API server answers 422 in two cases that only mean that our copy of the object is outdated. */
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
