import { isDeepStrictEqual } from 'node:util';
import type { Context } from '../../base/context.ts';
import { chunks } from '../../base/lists.ts';
import { type CloudError, isCloudError } from '../calls/cloud-error.ts';
import { isolating } from '../calls/isolate.ts';
import type { Tags } from '../model/resources.ts';
import { Batcher } from './batcher.ts';
import { ListCache } from './list-cache.ts';

const RESOURCES_PER_TAG_READ = 20;
const MAX_CHECK_GAP_MS = 100;

interface Tagged {
  readonly name: string;
  readonly tags: Tags;
}

export interface TaggedSource<T> {
  /** Every resource, with no tags, and whether it could be ours at all. */
  describe(ctx: Context): Promise<{ readonly resource: T; readonly mayBeOurs: boolean }[]>;
  /** In the order asked. */
  readTags(ctx: Context, resources: readonly T[]): Promise<Tags[]>;
  /** What tells a resource from an earlier one of its name. */
  identityOf(resource: T): string;
  /** Told the identities that may still exist. */
  onListed(identities: ReadonlySet<string>): void;
}

/**
 * Load-balancing resources by name. The list is one call but tags cost a call for every 20, so tags are read
 * once, and again only when they are called into doubt.
 */
export class TaggedListCache<T extends Tagged> extends ListCache<T> {
  readonly #madeAt = performance.now();
  readonly #checks = new Batcher((ctx) => this.#check(ctx), MAX_CHECK_GAP_MS);
  readonly #toCheck = new Set<string>();
  #doubted = new Set<string>();

  constructor(
    private readonly source: TaggedSource<T>,
    lagMs: number,
  ) {
    super((ctx) => this.#list(ctx), lagMs);
  }

  /** Makes the next read fetch the tags of these again. */
  invalidateTags(names: Iterable<string> = this.items.keys()): void {
    for (const name of names) this.#doubted.add(name);
  }

  /** Reads the tags of these now, without the list. If any have changed, the next `read` asks the cloud. */
  async checkTags(ctx: Context, names: readonly string[]): Promise<void> {
    const known = names.filter((name) => this.items.has(name));
    for (const name of known) this.#toCheck.add(name);
    if (known.length > 0) await this.#checks.next(ctx);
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
    const read = new Map((await this.#withTags(ctx, asked)).map(({ name, tags }) => [name, tags]));
    const changed = asked.filter(
      ({ name }) => !isDeepStrictEqual(read.get(name), this.items.get(name)?.tags),
    );
    if (changed.length === 0) return;
    this.invalidateTags(changed.map(({ name }) => name));
    this.invalidate();
  }

  async #list(ctx: Context): Promise<[string, T][]> {
    const { source } = this;
    const doubted = this.#doubted;
    this.#doubted = new Set();
    try {
      const described = await source.describe(ctx);
      const listed: T[] = [];
      const unread: T[] = [];
      for (const { resource, mayBeOurs } of described) {
        const known = doubted.has(resource.name) ? undefined : this.items.get(resource.name);
        if (!mayBeOurs) listed.push(resource);
        else if (known && source.identityOf(known) === source.identityOf(resource))
          listed.push({ ...resource, tags: known.tags });
        else unread.push(resource);
      }
      listed.push(...(await this.#withTags(ctx, unread)));
      source.onListed(
        new Set([...listed, ...this.items.values()].map((resource) => source.identityOf(resource))),
      );
      return listed.map((resource) => [resource.name, resource]);
    } catch (error) {
      this.invalidateTags(doubted);
      throw error;
    }
  }

  /** Leaves out what was deleted since the list was read. */
  async #withTags(ctx: Context, resources: readonly T[]): Promise<T[]> {
    const tagged: T[] = [];
    const read = async (batch: readonly T[]): Promise<void> => {
      const tags = await this.source.readTags(ctx, batch);
      tagged.push(...batch.map((resource, index) => ({ ...resource, tags: tags[index] ?? new Map() })));
    };
    const vanished = (error: unknown): error is CloudError => isCloudError(error, 'not-found');
    await Promise.all(
      chunks(resources, RESOURCES_PER_TAG_READ).map((batch) => isolating(batch, read, vanished)),
    );
    return tagged;
  }
}
