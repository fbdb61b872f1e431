import type { Logger } from 'pino';
import type { Context } from '../../base/context.ts';
import { unique } from '../../base/lists.ts';
import type { Network } from '../../cloud/connect-region.ts';
import type { Instance } from '../../cloud/model/resources.ts';
import { type DeletionResult, type Findings, OrphanSearch } from './orphan-search.ts';
import type { Orphan } from './orphans.ts';

/** The orphan search of a cluster that has no Service left, in every network where it may have been. */
export class RegionSearch {
  readonly #searches: readonly (Network & { readonly search: OrphanSearch })[];
  readonly #foundBy = new Map<Orphan, OrphanSearch>();

  constructor(networks: readonly Network[], instances: readonly Instance[], includesRetained: boolean) {
    const nodeSet = { groupIds: new Set(instances.flatMap(({ groupIds }) => groupIds)) };
    this.#searches = networks.map((network) => ({
      ...network,
      search: new OrphanSearch(network.cloud, nodeSet, () => Promise.resolve([]), { includesRetained }),
    }));
  }

  async find(ctx: Context): Promise<Findings> {
    const all: Findings[] = [];
    for (const { search, cloud, isForeign } of this.#searches) {
      const { orphans, unproven, retained } = await search.find(ctx);
      for (const orphan of orphans) this.#foundBy.set(orphan, search);
      const { vpcId } = cloud.self;
      const place = `it is ${vpcId ? `in ${vpcId}` : 'outside any network'}`;
      // In another cluster's network, what cannot be proven is most likely that cluster's, and in use.
      const doubtful = isForeign
        ? []
        : unproven.map((each) => ({ ...each, evidence: [...each.evidence, place] }));
      all.push({ orphans, unproven: doubtful, retained });
    }
    // A balancer outside any network shows in the search of each.
    return {
      orphans: unique(
        all.flatMap(({ orphans }) => orphans),
        ({ id }) => id,
      ),
      unproven: unique(
        all.flatMap(({ unproven }) => unproven),
        ({ id }) => id,
      ),
      retained: unique(
        all.flatMap(({ retained }) => retained),
        ({ address }) => address,
      ),
    };
  }

  /** `confirmed` come from `find`. */
  async *delete(
    ctx: Context,
    confirmed: readonly Orphan[],
    waitMs: number,
    log: Logger,
  ): AsyncGenerator<DeletionResult> {
    for (const { search } of this.#searches) {
      const here = confirmed.filter((orphan) => this.#foundBy.get(orphan) === search);
      if (here.length > 0) yield* search.delete(ctx, here, waitMs, log);
    }
  }
}
