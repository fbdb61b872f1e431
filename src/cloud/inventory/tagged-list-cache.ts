import { isDeepStrictEqual } from 'node:util';
import type { Context } from '../../base/context.ts';
import { chunks } from '../../base/lists.ts';
import { type CloudError, isCapabilityOff, isCloudError } from '../calls/cloud-error.ts';
import { isolating } from '../calls/isolate.ts';
import type { Listed } from '../drivers/operations.ts';
import type { Tags } from '../model/resources.ts';
import { Batcher } from './batcher.ts';
import { ListCache } from './list-cache.ts';
import type { ReadLag } from './read-lag.ts';
import type { Effect, GuardedPart } from './stores.ts';

const RESOURCES_PER_TAG_READ = 20;
const MAX_CHECK_GAP_MS = 100;

interface Tagged {
  readonly name: string;
  readonly tags: Tags;
  readonly tagsUnknown?: boolean;
  readonly isDeleting?: boolean;
}

/** The right to read the tags of balancers and target groups. */
export interface TagRight {
  isDenied(): boolean;
  /** Tries the right if it is unknown. */
  probe(ctx: Context): Promise<void>;
}

export interface TaggedSource<T> {
  readonly tagRight: TagRight;
  describe(ctx: Context): Promise<{ readonly listed: readonly Listed<T>[]; readonly hasTags?: boolean }>;
  /** Waits for more callers to share a call with, where that is worth it. */
  gather(): Promise<void>;
  /** In the order asked. */
  readTags(ctx: Context, resources: readonly T[]): Promise<Tags[]>;
  /** A value that distinguishes a resource from an earlier one with the same name. */
  identityOf(resource: T): string;
  /** Called with the identities of the resources that may still exist. */
  onListed(identities: ReadonlySet<string>): void;
}

/**
 * Load-balancing resources by name. On most APIs their tags cost a call for every 20, so tags are read once,
 * and again only on request. While they cannot be read, whatever could be ours has `tagsUnknown`.
 */
export class TaggedListCache<T extends Tagged> extends ListCache<T> {
  readonly #madeAt = performance.now();
  readonly #checks = new Batcher((ctx) => this.#check(ctx), MAX_CHECK_GAP_MS);
  readonly #toCheck = new Set<string>();
  #invalidTags = new Set<string>();
  /** Where the last read got its tags from. */
  #tagsFrom: 'list' | 'own calls' | 'nowhere' = 'own calls';

  constructor(
    private readonly source: TaggedSource<T>,
    lag: ReadLag,
  ) {
    super((ctx) => this.#list(ctx), lag);
  }

  /** A resource that has lost all its tags counts as missing too. One that was being deleted does not. */
  protected override isMissing(listed: T | undefined, known: T): boolean {
    if (!listed) return !known.isDeleting;
    const isSame = this.source.identityOf(listed) === this.source.identityOf(known);
    return isSame && known.tags.size > 0 && listed.tags.size === 0 && !listed.tagsUnknown;
  }

  override read(ctx: Context, maxAgeMs: number): Promise<ReadonlyMap<string, T>> {
    if (this.source.tagRight.isDenied() !== (this.#tagsFrom === 'nowhere')) this.invalidate();
    return super.read(ctx, maxAgeMs);
  }

  /**
   * While tags cannot be read, a resource that we have just created is cached without tags too. Otherwise its
   * ownership would depend on tags that the next read cannot confirm.
   */
  override record(name: string, effect: Effect<T>, guarded?: GuardedPart<T>): void {
    super.record(
      name,
      (seen) => {
        const item = effect(seen);
        return item && item.tags.size > 0 && this.#tagsFrom === 'nowhere' ? withUnknownTags(item) : item;
      },
      guarded,
    );
  }

  /** Makes the next read fetch the tags of these again. */
  invalidateTags(names: Iterable<string> = this.items.keys()): void {
    for (const name of names) this.#invalidTags.add(name);
  }

  /** Reads the tags of these now, without the list. If any have changed, the next `read` asks the cloud. */
  async checkTags(ctx: Context, names: readonly string[]): Promise<void> {
    const known = names.filter((name) => this.items.has(name));
    if (known.length === 0 || this.#tagsFrom !== 'own calls' || this.source.tagRight.isDenied()) return;
    await this.source.gather();
    for (const name of known) this.#toCheck.add(name);
    await this.#checks.next(ctx);
  }

  override takeOver(maxAgeMs: number): void {
    super.takeOver(maxAgeMs);
    // Tags may be as old as the first read, however recent the last.
    if (performance.now() - this.#madeAt <= maxAgeMs) return;
    this.invalidateTags();
    this.invalidate();
  }

  async #check(ctx: Context): Promise<void> {
    const asked = [...this.#toCheck].flatMap((name) => this.items.get(name) ?? []);
    this.#toCheck.clear();
    const read = new Map((await this.#withTags(ctx, asked))?.map(({ name, tags }) => [name, tags]));
    const changed = asked.filter(
      ({ name }) => !isDeepStrictEqual(read.get(name), this.items.get(name)?.tags),
    );
    if (changed.length === 0) return;
    this.invalidateTags(changed.map(({ name }) => name));
    this.invalidate();
  }

  async #list(ctx: Context): Promise<[string, T][]> {
    const { source } = this;
    const invalid = this.#invalidTags;
    this.#invalidTags = new Set();
    try {
      const { listed, hasTags } = await source.describe(ctx);
      const ours = listed.flatMap(({ resource, mayBeOurs }) => (mayBeOurs ? resource : []));
      const others = listed.flatMap(({ resource, mayBeOurs }) =>
        mayBeOurs ? [] : { ...resource, tags: new Map() },
      );
      const tagged = hasTags ? ours : await this.#addTags(ctx, ours, invalid);
      this.#tagsFrom = hasTags ? 'list' : tagged ? 'own calls' : 'nowhere';
      const all = [...others, ...(tagged ?? ours.map(withUnknownTags))];
      source.onListed(
        new Set([...all, ...this.items.values()].map((resource) => source.identityOf(resource))),
      );
      return all.map((resource) => [resource.name, resource]);
    } catch (error) {
      this.invalidateTags(invalid);
      throw error;
    }
  }

  /** Keeps the tags that are known and reads the others. Undefined while tags cannot be read. */
  async #addTags(
    ctx: Context,
    resources: readonly T[],
    invalid: ReadonlySet<string>,
  ): Promise<T[] | undefined> {
    const { source } = this;
    const kept: T[] = [];
    const unread: T[] = [];
    for (const resource of resources) {
      const known = this.items.get(resource.name);
      // One read that shows no tags does not prove that there are none.
      const isDoubtful = this.isUnlisted(resource.name) || (known?.tags.size === 0 && this.unsureForMs > 0);
      const isCurrent = !invalid.has(resource.name) && !isDoubtful;
      if (
        known &&
        isCurrent &&
        !known.tagsUnknown &&
        source.identityOf(known) === source.identityOf(resource)
      )
        kept.push({ ...resource, tags: known.tags });
      else unread.push(resource);
    }
    // A plan must know whether tags can be read before the first balancer exists.
    if (unread.length === 0) await source.tagRight.probe(ctx);
    const read = await this.#withTags(ctx, unread);
    return read && !source.tagRight.isDenied() ? [...kept, ...read] : undefined;
  }

  /** Leaves out what was deleted since the list was read. Undefined if the right is denied. */
  async #withTags(ctx: Context, resources: readonly T[]): Promise<T[] | undefined> {
    const tagged: T[] = [];
    const read = async (batch: readonly T[]): Promise<void> => {
      const tags = await this.source.readTags(ctx, batch);
      tagged.push(...batch.map((resource, index) => ({ ...resource, tags: tags[index] ?? new Map() })));
    };
    const vanished = (error: unknown): error is CloudError => isCloudError(error, 'not-found');
    try {
      await Promise.all(
        chunks(resources, RESOURCES_PER_TAG_READ).map((batch) => isolating(batch, read, vanished)),
      );
      return tagged;
    } catch (error) {
      if (isCapabilityOff(error)) return undefined;
      throw error;
    }
  }
}

function withUnknownTags<T extends Tagged>(resource: T): T {
  return { ...resource, tags: new Map(), tagsUnknown: true };
}
