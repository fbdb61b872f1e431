import type { Logger } from 'pino';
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
import { readSnapshot, taggedCaches } from '../observe/snapshot.ts';
import { findOrphans, type Orphan, type OrphanInputs } from './orphans.ts';
import { findUnproven, type Unproven } from './unproven.ts';

/** No deletion rests on an older look. */
const MAX_READ_AGE_MS = 10_000;
const RETRY_MS = 2000;

export interface DeletionResult {
  readonly orphan: Orphan;
  /** `kept` means that the recheck no longer found it to be an orphan. */
  readonly outcome: 'deleted' | 'kept' | 'failed';
  readonly error?: string;
}

/** Looks for orphans in fresh reads, and deletes them when asked to. */
export class OrphanSearch {
  constructor(
    private readonly cloud: Cloud,
    private readonly nodeSet: NodeSet,
    private readonly listServices: () => Promise<Service[]>,
  ) {}

  async find(ctx: Context): Promise<{ orphans: Orphan[]; unproven: Unproven[] }> {
    const inputs = await this.#read(ctx);
    return { orphans: findOrphans(inputs), unproven: findUnproven(inputs) };
  }

  /** A balancer that was not confirmed, or would not go, keeps its groups and rules. */
  async #findAgain(ctx: Context, confirmed: ReadonlySet<string>): Promise<Orphan[]> {
    const inputs = { ...(await this.#read(ctx)), proven: confirmed };
    const orphans = findOrphans(inputs);
    const staying = orphans.filter(({ kind, id }) => kind === 'load_balancer' && !confirmed.has(id));
    return staying.length > 0
      ? findOrphans({ ...inputs, spared: new Set(staying.map(({ id }) => id)) })
      : orphans;
  }

  async #read(ctx: Context): Promise<OrphanInputs> {
    const { cloud } = this;
    const { publicIps } = cloud.inventory;
    for (const cache of taggedCaches(cloud)) cache.invalidateTags();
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
    };
  }

  /**
   * Deletes those of `confirmed` that are still orphans, in their order. What a deleted balancer still holds is
   * tried again for up to `waitMs`.
   */
  async *delete(
    ctx: Context,
    confirmed: readonly Orphan[],
    waitMs: number,
    log: Logger,
  ): AsyncGenerator<DeletionResult> {
    const applier = new Applier(this.cloud.inventory);
    const open = new Set(confirmed.map(({ id }) => id));
    let lastRead: { kind: Orphan['kind']; at: number; ids: ReadonlySet<string> } | undefined;
    const isStillOrphan = async ({ kind, id }: Orphan): Promise<boolean> => {
      if (lastRead?.kind !== kind || performance.now() - lastRead.at > MAX_READ_AGE_MS) {
        const orphans = await this.#findAgain(ctx, open);
        lastRead = { kind, at: performance.now(), ids: new Set(orphans.map((orphan) => orphan.id)) };
      }
      return lastRead.ids.has(id);
    };

    let deadline: number | undefined;
    while (open.size > 0) {
      for (const orphan of confirmed.filter(({ id }) => open.has(id))) {
        let result: DeletionResult = { orphan, outcome: 'kept' };
        if (await isStillOrphan(orphan)) {
          try {
            await applier.applyAll(ctx, [orphan.deletion], log);
            result = { orphan, outcome: 'deleted' };
          } catch (error) {
            const isInUse = isCloudError(error, 'in-use') && orphan.kind !== 'load_balancer';
            if (isInUse && performance.now() < (deadline ??= performance.now() + waitMs)) continue;
            result = { orphan, outcome: 'failed', error: messageOf(error) };
          }
        }
        open.delete(orphan.id);
        yield result;
      }
      lastRead = undefined;
      if (open.size > 0) await pause(RETRY_MS, ctx.signal);
    }
  }
}
