import type { Context } from '../../base/context.ts';
import { UserError } from '../../base/errors.ts';
import { sortBy } from '../../base/lists.ts';
import type { Keys } from '../calls/auth-circuit-breaker.ts';
import { Dispatcher } from '../dispatch/dispatcher.ts';
import type { Target } from '../dispatch/resource-denials.ts';
import type { Image, ImageQuery, InstanceSize, LaunchRequest } from '../model/machines.ts';
import type { Instance, PublicIp, Tags } from '../model/resources.ts';
import { withTags } from '../model/tags.ts';
import type { ApiService, Profile } from '../profiles/profile.ts';
import { InstanceTags } from './instance-tags.ts';
import type { Inventory } from './inventory.ts';
import { FRESH } from './list-cache.ts';
import { PublicIps } from './public-ips.ts';
import type { ReadLag } from './read-lag.ts';

export interface LauncherOptions {
  readonly profile: Profile;
  readonly inventory: Pick<Inventory, 'instances' | 'reservedIps'>;
  readonly keys: Keys;
  readonly lag: ReadLag;
}

/** Makes the calls that only node pools need, with one set of keys. */
export class Launcher {
  readonly #tags: InstanceTags;
  readonly #publicIps: PublicIps;
  #accountId: Promise<string | undefined> | undefined;

  constructor(
    private readonly dispatcher: Dispatcher,
    private readonly options: LauncherOptions,
  ) {
    const { profile, inventory, lag } = options;
    this.#tags = new InstanceTags(dispatcher);
    this.#publicIps = new PublicIps(dispatcher, lag, profile.machines.ipPoolTag, inventory.reservedIps);
  }

  /** Incremented whenever its keys change. */
  get keyVersion(): number {
    return this.options.keys.keyVersion;
  }

  /** The API that the next launch should go to. */
  get api(): ApiService {
    const { rights } = this.dispatcher;
    const configured = rights
      .candidatesFor('launch-instance')
      .filter((each) => rights.statusOf(each) !== 'unconfigured');
    const [best] = [...rights.ranked('launch-instance'), ...configured];
    return best?.api ?? 'compute';
  }

  /** A launch never moves to another API, so where there are two, a read first shows which of them answer. */
  async findApis(ctx: Context): Promise<void> {
    const { rights } = this.dispatcher;
    const apis = rights.ranked('launch-instance').map(({ api }) => api);
    if (apis.length > 1 && !apis.some((api) => rights.hasAnswered(api))) await this.#readAccountId(ctx);
  }

  /** The newest available image that matches. */
  async findImage(ctx: Context, query: ImageQuery): Promise<Image | undefined> {
    const asked = 'id' in query ? query : { ...query, owner: await this.#ownerOf(ctx, query.owner) };
    const images = await this.dispatcher.run(ctx, 'read-images', asked);
    const matches = images.filter(
      ({ id, name, isAvailable }) =>
        isAvailable && ('id' in query ? id === query.id : fitsPattern(name, query.name)),
    );
    return sortBy(matches, ({ createdAt, id }) => [createdAt, id]).at(-1);
  }

  async sizeOf(ctx: Context, type: string): Promise<InstanceSize | undefined> {
    const { sizeInTypeName } = this.options.profile.machines;
    if (!sizeInTypeName) return this.dispatcher.run(ctx, 'read-instance-size', { type });
    const [, cores, gibibytes] = sizeInTypeName.exec(type) ?? [];
    return cores
      ? { cpus: Number(cores), memoryMiB: 1024 * Number(gibibytes), architecture: 'amd64' }
      : undefined;
  }

  /** It goes to `api` alone, since another might not know the request's client token. */
  async launch(ctx: Context, api: ApiService, request: LaunchRequest): Promise<Instance> {
    const { inventory, profile } = this.options;
    const instance = await this.dispatcher.run(
      ctx,
      'launch-instance',
      request,
      targetOf(request.subnetId),
      api,
    );
    inventory.instances.recordLaunch(
      profile.machines.tagsAtLaunch ? withTags(instance, request.tags) : instance,
    );
    return instance;
  }

  async terminate(ctx: Context, instanceId: string): Promise<void> {
    await this.dispatcher.run(ctx, 'terminate-instance', { instanceId }, targetOf(instanceId));
  }

  /** Requests for the same tags that come together share a call. */
  async tag(ctx: Context, id: string, tags: Tags): Promise<void> {
    await this.#tags.add(ctx, id, tags);
    const { instances } = this.options.inventory;
    instances.record(id, { tags: new Map([...(instances.cached(id)?.tags ?? []), ...tags]) });
  }

  async publicIpsIn(ctx: Context, pool: string, maxAgeMs: number): Promise<PublicIp[]> {
    return [...(await this.#publicIps.listing.read(ctx, maxAgeMs)).values()].filter((ip) => ip.pool === pool);
  }

  /** Gives the instance a free address of the pool, unless a fresh read shows that it has one. */
  async linkPublicIp(ctx: Context, instanceId: string, pool: string): Promise<void> {
    const record = (address: string): void => {
      this.options.inventory.instances.record(instanceId, { publicIp: address });
      this.#publicIps.listing.record(address, (ip) => ip && { ...ip, inUse: true, instanceId });
    };
    const held = (await this.publicIpsIn(ctx, pool, FRESH)).find((ip) => ip.instanceId === instanceId);
    if (held) {
      record(held.address);
      return;
    }
    await this.#publicIps.take(ctx, { pool }, async (address, publicIpId) => {
      await this.dispatcher.run(ctx, 'link-public-ip', { instanceId, publicIpId }, targetOf(instanceId));
      record(address);
    });
  }

  /** Callers share the read, and only an ID is kept. */
  async #readAccountId(ctx: Context): Promise<string | undefined> {
    let id: string | undefined;
    try {
      return (id = await (this.#accountId ??= this.dispatcher.run(ctx, 'read-account-id', undefined)));
    } finally {
      if (!id) this.#accountId = undefined;
    }
  }

  async #ownerOf(ctx: Context, owner: string): Promise<string> {
    if (owner !== 'self' || this.options.profile.machines.knowsOwnerSelf) return owner;
    const id = await this.#readAccountId(ctx);
    if (id) return id;
    throw new UserError("The cloud did not tell the account's ID. Write it in image.owner.", 'ImageNotFound');
  }
}

/** A policy may allow a write on some resources only, so that one denial says nothing about the rest. */
function targetOf(id: string): Target {
  return { ids: [id], isTagged: () => Promise.resolve(false) };
}

/** `*` stands for any text. */
function fitsPattern(name: string, pattern: string): boolean {
  const [first = '', ...parts] = pattern.split('*');
  const last = parts.pop();
  if (last === undefined) return name === first;
  let end = first.length;
  for (const part of parts) {
    const start = name.indexOf(part, end);
    if (start < 0) return false;
    end = start + part.length;
  }
  return name.startsWith(first) && name.endsWith(last) && end <= name.length - last.length;
}
