import type { Context } from '../../base/context.ts';
import { digest } from '../../base/digest.ts';
import { UserError } from '../../base/errors.ts';
import { isCapabilityOff, isCloudError } from '../../cloud/calls/cloud-error.ts';
import { Launcher } from '../../cloud/inventory/launcher.ts';
import { FRESH } from '../../cloud/inventory/list-cache.ts';
import type { Subnet } from '../../cloud/model/resources.ts';
import { imageQueryOf, userDataOf } from '../api/template.ts';
import type { Explanation, NodePool, Resolved, Template } from '../api/types.ts';
import { checkDelivery } from './delivery.ts';
import { defaultGroup, defaultSubnets, namedGroups, namedSubnets } from './network-references.ts';
import { explain, type PoolScope } from './scope.ts';
import { PoolSecrets } from './secrets.ts';
import { checkSecretNames, checkTemplate, checkUserData } from './template-checks.ts';

/** How soon the cloud is asked again about a template, while its pool launches or has a problem. */
const RECHECK_MS = 60_000;

/** The same while it lacks only the size of its instance type. */
const SIZE_RECHECK_MS = 10 * 60_000;

interface Lookup {
  /** The template, and the keys that it was looked up with. */
  readonly subject: string;
  readonly at: number;
  readonly result: Promise<Resolved>;
  failure?: unknown;
  lacksSize?: boolean;
}

/** Works out what the names in each pool's template stand for, and whether an instance could be launched from it. */
export class References {
  /** By the pool's UID. */
  readonly #lookups = new Map<string, Lookup>();

  constructor(
    private readonly scope: PoolScope,
    private readonly secrets: PoolSecrets,
  ) {}

  /** A pool that launches nothing costs no cloud call once its names have been found. */
  async of(ctx: Context, pool: NodePool, isLaunching: boolean): Promise<Resolved | Explanation> {
    const { scope, secrets } = this;
    const { template, credentials } = pool.spec;
    try {
      checkTemplate(scope.cloud, template);
      checkSecretNames(pool, scope.options);
      checkUserData(scope.cloud, template, await secrets.userData(ctx, template));
      await checkDelivery(ctx, scope, userDataOf(template).delivery);
      return await this.#inCloud(
        ctx,
        pool,
        await secrets.launcher(ctx, credentials?.secretName),
        isLaunching,
      );
    } catch (error) {
      ctx.signal.throwIfAborted();
      return explain(error, credentials?.secretName);
    }
  }

  forget({ metadata }: NodePool): void {
    this.#lookups.delete(metadata.uid);
  }

  #inCloud(ctx: Context, pool: NodePool, launcher: Launcher, isLaunching: boolean): Promise<Resolved> {
    const { template, credentials } = pool.spec;
    const subject = digest(template, credentials, launcher.keyVersion);
    const last = this.#lookups.get(pool.metadata.uid);
    if (last?.subject === subject && performance.now() - last.at < this.#lifetimeMs(last, isLaunching))
      return last.result;

    const lookup: Lookup = {
      subject,
      at: performance.now(),
      result: this.#lookUp(ctx, pool, launcher, last),
    };
    lookup.result.then(
      ({ capacity }) => (lookup.lacksSize = !capacity),
      (error: unknown) => (lookup.failure = error),
    );
    this.#lookups.set(pool.metadata.uid, lookup);
    return lookup.result;
  }

  #lifetimeMs({ failure, lacksSize }: Lookup, isLaunching: boolean): number {
    const { pollPeriodMs, resyncPeriodMs } = this.scope.options;
    if (isCloudError(failure, 'unavailable', 'throttled')) return pollPeriodMs;
    if (failure !== undefined || isLaunching) return Math.min(RECHECK_MS, resyncPeriodMs || Infinity);
    return lacksSize ? SIZE_RECHECK_MS : Infinity;
  }

  async #lookUp(
    ctx: Context,
    pool: NodePool,
    launcher: Launcher,
    last: Lookup | undefined,
  ): Promise<Resolved> {
    const { cloud } = this.scope;
    const { template } = pool.spec;
    const templateHash = digest(template);
    const earlier = [pool.status, await last?.result.catch(() => undefined)].find(
      (each) => each?.templateHash === templateHash,
    );

    const groups = [...(await cloud.inventory.groups.listing.read(ctx, FRESH)).values()];
    const chosen = template.securityGroups?.length
      ? namedGroups(template.securityGroups, groups)
      : [defaultGroup(cloud, groups)];
    const subnets = await this.#subnets(ctx, template);
    const image = earlier?.image ?? (await findImage(ctx, launcher, template));
    // Only the autoscaler needs the size, so a pool can do without.
    const capacity =
      earlier?.capacity ??
      (await launcher.sizeOf(ctx, template.instanceTypes[0] ?? '').catch(() => undefined));
    return {
      templateHash,
      image,
      subnets: subnets.map(({ id, zone }) => ({ id, zone })),
      securityGroupIDs: chosen.map(({ id }) => id),
      capacity,
    };
  }

  async #subnets(ctx: Context, { subnets: names = [] }: Template): Promise<Subnet[]> {
    const { cloud } = this.scope;
    const all = [...(await cloud.inventory.subnets.read(ctx, FRESH)).values()];
    if (names.length > 0) return namedSubnets(names, all);
    const tables = await cloud.inventory.routeTables.read(ctx, FRESH).catch((error: unknown) => {
      if (!isCapabilityOff(error)) throw error;
      throw new UserError(
        `Name the pool's subnets in subnets: private ones cannot be told from public ones. ${error.message}`,
        'SubnetNotFound',
      );
    });
    return defaultSubnets(cloud, all, [...tables.values()]);
  }
}

async function findImage(ctx: Context, launcher: Launcher, template: Template): Promise<Resolved['image']> {
  const query = imageQueryOf(template);
  const image = await launcher.findImage(ctx, query);
  if (image) return { id: image.id, name: image.name, rootDevice: image.rootDevice };
  throw new UserError(
    'id' in query
      ? `The image ${query.id} does not exist in this region, or is not available. Correct image.id.`
      : `No available image of the owner ${query.owner} matches ${JSON.stringify(query.name)}. Correct image.name or image.owner.`,
    'ImageNotFound',
  );
}
