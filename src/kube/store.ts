import { isDeepStrictEqual } from 'node:util';
import { keyOf, type KubeObject } from './objects.ts';

export type ChangeHandler<T> = (before: T | undefined, after: T | undefined) => void;

/**
 * The newest known state of each object. News comes from lists, from the watch, and from the replies to our
 * own writes, which may overtake both. Whatever the order, no object goes back in time and no change is
 * announced twice.
 */
export class Store<T extends KubeObject> {
  readonly #announce: ChangeHandler<T>;
  #objects = new Map<string, T>();
  /** UIDs that we deleted, until the watch or a list says so too. */
  readonly #deleted = new Set<string>();
  /** UIDs that we wrote to while the current list was being read. */
  #writtenDuringList: Set<string> | undefined;

  constructor(announce: ChangeHandler<T>) {
    this.#announce = announce;
  }

  get(key: string): T | undefined {
    return this.#objects.get(key);
  }

  list(): T[] {
    return [...this.#objects.values()];
  }

  /**
   * Swaps in a whole list, then announces the differences. `read` must be a consistent read: it then outranks
   * all that we knew before it began, even with lower versions, as after a restore of etcd.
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
    for (const [key, object] of before) if (!after.has(key)) this.#announce(object, undefined);
    for (const [key, object] of after) this.#announceChange(before.get(key), object);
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

  /** A reply about an object that is no longer here is late news, and must not bring it back. */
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
    this.#announceChange(before, object);
  }

  #remove(object: T): void {
    const known = this.#sameObject(object);
    if (!known) return;
    this.#objects.delete(keyOf(object));
    this.#announce(known, undefined);
  }

  #announceChange(before: T | undefined, after: T): void {
    if (before && before.metadata.uid !== after.metadata.uid) {
      // Handlers see a replacement as an unbroken watch would have shown it.
      this.#announce(before, undefined);
      this.#announce(undefined, after);
    } else if (!before || !isDeepStrictEqual(withoutVersion(before), withoutVersion(after))) {
      this.#announce(before, after);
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
