import type { Logger } from 'pino';
import type { Context } from '../../base/context.ts';
import { messageOf } from '../../base/errors.ts';
import { isCloudError } from '../../cloud/calls/cloud-error.ts';
import type { Cloud } from '../../cloud/cloud.ts';
import { FRESH } from '../../cloud/inventory/listing.ts';
import { pause } from '../../kube/abort.ts';
import type { Service } from '../../kube/objects.ts';
import { Applier } from '../apply/applier.ts';
import type { Fleet } from '../inputs.ts';
import { readEstate } from '../observe.ts';
import { findOrphans, type Orphan } from './orphans.ts';

/** No deletion rests on an older look. */
const MAX_LOOK_AGE_MS = 10_000;
const RETRY_MS = 2000;

export interface Fate {
  readonly orphan: Orphan;
  /** `kept` means that the recheck no longer found it to be an orphan. */
  readonly outcome: 'deleted' | 'kept' | 'failed';
  readonly error?: string;
}

/** Looks for orphans in fresh reads, and deletes them when asked to. */
export class OrphanSearch {
  constructor(
    private readonly cloud: Cloud,
    private readonly fleet: Fleet,
    private readonly listServices: () => Promise<Service[]>,
  ) {}

  async look(ctx: Context, spared?: (orphan: Orphan) => boolean): Promise<Orphan[]> {
    const { cloud } = this;
    const { balancers, network, publicIps } = cloud.inventory;
    for (const listing of [balancers.listing, network?.listing, network?.targetGroups]) listing?.doubtTags();
    const estate = await readEstate(ctx, cloud, FRESH);
    const services = await this.listServices();
    const showsOnlyIps = services.some(({ status }) =>
      status.loadBalancer.ingress.some(({ hostname }) => !hostname),
    );
    const addresses = showsOnlyIps ? await publicIps?.addresses.read(ctx, FRESH) : undefined;
    const holdings = {
      site: cloud,
      estate: { ...estate, addresses },
      services,
      nodeGroupIds: this.fleet.groupIds,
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
  ): AsyncGenerator<Fate> {
    const applier = new Applier(this.cloud.inventory);
    const open = new Set(confirmed.map(({ id }) => id));
    let look: { kind: Orphan['kind']; at: number; ids: ReadonlySet<string> } | undefined;
    const isStillOrphan = async ({ kind, id }: Orphan): Promise<boolean> => {
      if (look?.kind !== kind || performance.now() - look.at > MAX_LOOK_AGE_MS) {
        // A balancer that was not confirmed, or would not go, keeps its groups and rules.
        const orphans = await this.look(ctx, (orphan) => !open.has(orphan.id));
        look = { kind, at: performance.now(), ids: new Set(orphans.map((orphan) => orphan.id)) };
      }
      return look.ids.has(id);
    };

    let deadline: number | undefined;
    while (open.size > 0) {
      for (const orphan of confirmed.filter(({ id }) => open.has(id))) {
        let fate: Fate = { orphan, outcome: 'kept' };
        if (await isStillOrphan(orphan)) {
          try {
            await applier.applyAll(ctx, [orphan.deletion], log);
            fate = { orphan, outcome: 'deleted' };
          } catch (error) {
            const isHeld = isCloudError(error, 'in-use') && orphan.kind !== 'load_balancer';
            if (isHeld && performance.now() < (deadline ??= performance.now() + waitMs)) continue;
            fate = { orphan, outcome: 'failed', error: messageOf(error) };
          }
        }
        open.delete(orphan.id);
        yield fate;
      }
      look = undefined;
      if (open.size > 0) await pause(RETRY_MS, ctx.signal);
    }
  }
}
