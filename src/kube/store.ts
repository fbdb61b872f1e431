import { isDeepStrictEqual } from 'node:util';
import { keyOf, type KubeObject } from './objects.ts';

export type ChangeHandler<T> = (before: T | undefined, after: T | undefined) => void;

/**
 * The newest known state of each object. Updates come from lists, from the watch, and from the replies to our
 * own writes, which may arrive first. In any order, an older version never replaces a newer one, and each
 * change is reported once.
 */
export class Store<T extends KubeObject> {
  readonly #notify: ChangeHandler<T>;
  #objects = new Map<string, T>();
  /** UIDs that we deleted, until the watch or a list confirms it. */
  readonly #deleted = new Set<string>();
  /** UIDs that we wrote to while the current list was being read. */
  #writtenDuringList: Set<string> | undefined;

  constructor(notify: ChangeHandler<T>) {
    this.#notify = notify;
  }

  get(key: string): T | undefined {
    return this.#objects.get(key);
  }

  get size(): number {
    return this.#objects.size;
  }

  list(): T[] {
    return [...this.#objects.values()];
  }

  /**
   * Swaps in a whole list, then reports the differences. `read` must be a consistent read: it replaces
   * what was cached before it began even if its versions are lower, as after a restore of etcd.
   */
  async replace(read: () => Promise<T[]>): Promise<void> {
    const written = (this.#writtenDuringList = new Set());
    this.#deleted.clear();
    const listed = await read().finally(() => (this.#writtenDuringList = undefined));

    const before = this.#objects;
    const after = new Map<string, T>();
    for (const object of listed) {
      const { uid } = object.metadata;
      if (this.#deleted.has(uid)) continue;
      const known = before.get(keyOf(object));
      after.set(keyOf(object), known && written.has(uid) && isNewer(known, object) ? known : object);
    }
    this.#objects = after;
    for (const [key, object] of before) if (!after.has(key)) this.#notify(object, undefined);
    for (const [key, object] of after) this.#notifyIfChanged(before.get(key), object);
  }

  watchedUpdate(object: T): void {
    const known = this.#sameObject(object);
    if (this.#deleted.has(object.metadata.uid) || (known && !isNewer(object, known))) return;
    this.#set(object);
  }

  watchedDeletion(object: T): void {
    this.#deleted.delete(object.metadata.uid);
    this.#remove(object);
  }

  /** Ignores a late reply about a deleted object, which would otherwise reappear. */
  ownUpdate(object: T): void {
    const known = this.#sameObject(object);
    if (!known || !isNewer(object, known)) return;
    this.#writtenDuringList?.add(object.metadata.uid);
    this.#set(object);
  }

  ownDeletion(object: T): void {
    if (this.#sameObject(object)) this.#deleted.add(object.metadata.uid);
    this.#remove(object);
  }

  #sameObject(object: T): T | undefined {
    const known = this.#objects.get(keyOf(object));
    return known?.metadata.uid === object.metadata.uid ? known : undefined;
  }

  #set(object: T): void {
    const before = this.#objects.get(keyOf(object));
    this.#objects.set(keyOf(object), object);
    this.#notifyIfChanged(before, object);
  }

  #remove(object: T): void {
    const known = this.#sameObject(object);
    if (!known) return;
    this.#objects.delete(keyOf(object));
    this.#notify(known, undefined);
  }

  #notifyIfChanged(before: T | undefined, after: T): void {
    if (before && before.metadata.uid !== after.metadata.uid) {
      // Handlers see a replacement as an unbroken watch would have shown it.
      this.#notify(before, undefined);
      this.#notify(undefined, after);
    } else if (!before || !isDeepStrictEqual(withoutVersion(before), withoutVersion(after))) {
      this.#notify(before, after);
    }
  }
}

/** The versions of built-in and custom resources are etcd revisions, which may outgrow a safe integer. */
function isNewer(object: KubeObject, other: KubeObject): boolean {
  return BigInt(object.metadata.resourceVersion) > BigInt(other.metadata.resourceVersion);
}

function withoutVersion(object: KubeObject): KubeObject {
  return { ...object, metadata: { ...object.metadata, resourceVersion: '' } };
}
