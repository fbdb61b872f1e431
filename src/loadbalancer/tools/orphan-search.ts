import type { Logger } from 'pino';
import type { Context } from '../../base/context.ts';
import { messageOf } from '../../base/errors.ts';
import { isCloudError } from '../../cloud/calls/cloud-error.ts';
import type { Cloud } from '../../cloud/cloud.ts';
import { FRESH } from '../../cloud/inventory/list-cache.ts';
import { pause } from '../../kube/abort.ts';
import type { Service } from '../../kube/objects.ts';
import { Applier } from '../apply/applier.ts';
import type { NodeSet } from '../inputs.ts';
import { readSnapshot } from '../observe.ts';
import { findOrphans, type Orphan } from './orphans.ts';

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

  async find(ctx: Context, spared?: (orphan: Orphan) => boolean): Promise<Orphan[]> {
    const { cloud } = this;
    const { balancers, network, publicIps } = cloud.inventory;
    for (const listing of [balancers.listing, network?.listing, network?.targetGroups])
      listing?.invalidateTags();
    const snapshot = await readSnapshot(ctx, cloud, FRESH);
    const services = await this.listServices();
    const showsOnlyIps = services.some(({ status }) =>
      status.loadBalancer.ingress.some(({ hostname }) => !hostname),
    );
    const addresses = showsOnlyIps ? await publicIps?.addresses.read(ctx, FRESH) : undefined;
    const holdings = {
      cloud,
      snapshot: { ...snapshot, addresses },
      services,
      nodeGroupIds: this.nodeSet.groupIds,
    };
    const orphans = findOrphans(holdings);
    const staying = orphans.filter((orphan) => orphan.kind === 'load_balancer' && spared?.(orphan));
    return staying.length > 0
      ? findOrphans({ ...holdings, spared: new Set(staying.map(({ id }) => id)) })
      : orphans;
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
        // A balancer that was not confirmed, or would not go, keeps its groups and rules.
        const orphans = await this.find(ctx, (orphan) => !open.has(orphan.id));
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
            const isHeld = isCloudError(error, 'in-use') && orphan.kind !== 'load_balancer';
            if (isHeld && performance.now() < (deadline ??= performance.now() + waitMs)) continue;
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
