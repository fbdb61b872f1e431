import type { Logger } from 'pino';
import { type Backoff, backoffMs } from '../../base/backoff.ts';
import type { Context } from '../../base/context.ts';
import { messageOf } from '../../base/errors.ts';
import { isCloudError } from '../../cloud/calls/cloud-error.ts';
import type { Cloud } from '../../cloud/cloud.ts';
import { FRESH } from '../../cloud/inventory/list-cache.ts';
import { pause } from '../../kube/abort.ts';
import type { Service } from '../../kube/objects.ts';
import { Applier } from '../apply/applier.ts';
import { unlessOff } from '../observe/capabilities.ts';
import type { NodeSet } from '../observe/inputs.ts';
import { readSnapshot, taggedCaches, unsureForMs } from '../observe/snapshot.ts';
import { changedBy } from '../steps/steps.ts';
import { findOrphans, type Orphan, type OrphanInputs } from './orphans.ts';
import { findLeftovers } from './leftovers.ts';
import { findRetained, findUnproven, type Retained, type Unproven } from './unproven.ts';

const RETRY_BACKOFF: Backoff = { firstMs: 2000, maxMs: 15_000 };

export interface DeletionResult {
  readonly orphan: Orphan;
  /** `kept` means that the recheck no longer found it to be an orphan. */
  readonly outcome: 'deleted' | 'kept' | 'failed';
  readonly error?: string;
}

export interface Findings {
  readonly orphans: readonly Orphan[];
  readonly unproven: readonly Unproven[];
  readonly retained: readonly Retained[];
}

/** Looks for orphans in fresh reads, and deletes them when asked to. */
export class OrphanSearch {
  constructor(
    private readonly cloud: Cloud,
    private readonly nodeSet: Pick<NodeSet, 'groupIds'>,
    private readonly listServices: () => Promise<Service[]>,
    private readonly teardown?: OrphanInputs['teardown'],
  ) {}

  async find(ctx: Context): Promise<Findings> {
    const inputs = await this.#read(ctx);
    const orphans = orphansIn(inputs);
    const ids = new Set(orphans.map(({ id }) => id));
    return {
      orphans,
      unproven: findUnproven(inputs).filter(({ id }) => !ids.has(id)),
      retained: findRetained(inputs).filter(({ address }) => !ids.has(address)),
    };
  }

  /** A balancer that was not confirmed, or would not go, keeps its groups and rules. */
  async #findAgain(ctx: Context, confirmed: ReadonlySet<string>, { deletion }: Orphan): Promise<Orphan[]> {
    const inputs = { ...(await this.#read(ctx, changedBy({ steps: [deletion] }))), proven: confirmed };
    const orphans = orphansIn(inputs);
    const staying = orphans.filter(({ kind, id }) => kind === 'load_balancer' && !confirmed.has(id));
    return staying.length > 0
      ? orphansIn({ ...inputs, spared: new Set(staying.map(({ id }) => id)) })
      : orphans;
  }

  /** Reads the tags of `names` again, or else all tags. */
  async #read(ctx: Context, names?: readonly string[]): Promise<OrphanInputs> {
    const { cloud } = this;
    const { publicIps } = cloud.inventory;
    for (const cache of taggedCaches(cloud)) cache.invalidateTags(names);
    const snapshot = await readSnapshot(ctx, cloud, FRESH);
    const services = await this.listServices();
    const showsOnlyIps = services.some(({ status }) =>
      status.loadBalancer.ingress.some(({ hostname }) => !hostname),
    );
    const addresses = showsOnlyIps ? await unlessOff(publicIps?.addresses.read(ctx, FRESH)) : undefined;

    return {
      cloud,
      snapshot: { ...snapshot, addresses },
      services,
      nodeGroupIds: this.nodeSet.groupIds,
      teardown: this.teardown,
    };
  }

  /**
   * Deletes each of `confirmed` that a read just before shows to be an orphan still. What a deleted balancer still
   * uses is tried again for up to `waitMs`.
   */
  async *delete(
    ctx: Context,
    confirmed: readonly Orphan[],
    waitMs: number,
    log: Logger,
  ): AsyncGenerator<DeletionResult> {
    const applier = new Applier(this.cloud.inventory);
    const open = new Set(confirmed.map(({ id }) => id));
    const failed = new Set<string>();
    const recheck = async (orphan: Orphan): Promise<Orphan | undefined> =>
      orphan.proves?.some((id) => failed.has(id))
        ? undefined
        : (await this.#findAgain(ctx, open, orphan)).find(({ id }) => id === orphan.id);

    // A balancer that the first read left out would make its groups and rules look like orphans.
    await pause(unsureForMs(this.cloud), ctx.signal);
    let deadline: number | undefined;
    for (let pass = 1; open.size > 0; pass++) {
      for (const orphan of confirmed.filter(({ id }) => open.has(id))) {
        if (orphan.proves?.some((id) => open.has(id))) continue;
        let result: DeletionResult = { orphan, outcome: 'kept' };
        const current = await recheck(orphan);
        if (current) {
          try {
            await applier.applyAll(ctx, [...(current.preparation ?? []), orphan.deletion], log);
            result = { orphan, outcome: 'deleted' };
          } catch (error) {
            const isInUse = isCloudError(error, 'in-use') && orphan.kind !== 'load_balancer';
            if (isInUse && performance.now() < (deadline ??= performance.now() + waitMs)) continue;
            result = { orphan, outcome: 'failed', error: messageOf(error) };
            failed.add(orphan.id);
          }
        }
        open.delete(orphan.id);
        yield result;
      }

      if (open.size > 0) await pause(backoffMs(RETRY_BACKOFF, pass), ctx.signal);
    }
  }
}

function orphansIn(inputs: OrphanInputs): Orphan[] {
  return inputs.teardown ? findLeftovers(inputs) : findOrphans(inputs);
}
