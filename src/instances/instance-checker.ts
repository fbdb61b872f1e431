import type { Context } from '../base/context.ts';
import { messageOf, UserError } from '../base/errors.ts';
import { sortBy } from '../base/lists.ts';
import type { CloudInfo } from '../cloud/cloud.ts';
import { isLocalProviderId } from '../cloud/identity/provider-id.ts';
import { FRESH } from '../cloud/inventory/list-cache.ts';
import { ageMs, isReady, type Node } from '../kube/objects.ts';
import type { InstancesV2 } from './instances-v2.ts';
import type { InstanceCheck } from './lifecycle-plan.ts';

const SAMPLE_SIZE = 10;
/** Matching by name reads the whole network, and never finds an absence that could delete a Node. */
const NAME_MATCH_MAX_AGE_MS = 60_000;

/** Asks the cloud about Nodes that are not Ready, and remembers since when an instance has been missing. */
export class InstanceChecker {
  /** By the Node's UID. */
  readonly #firstMissedAt = new Map<string, number>();
  #sampleNodes: readonly Node[] = [];

  constructor(
    private readonly cloud: Pick<CloudInfo, 'profile' | 'region'>,
    private readonly instances: InstancesV2,
  ) {}

  /**
   * Picks Nodes to look up in the same read, as proof that the credentials can see the cluster's instances.
   * The sample changes each time, because some of those may be gone too.
   */
  chooseSampleNodes(nodes: readonly Node[]): void {
    const named = nodes.filter(({ spec }) => spec.providerID);
    const likeliestFirst = sortBy(named, (node) => [this.#isLocal(node), isReady(node), Math.random()]);
    this.#sampleNodes = likeliestFirst.slice(0, SAMPLE_SIZE);
  }

  forget({ metadata }: Node): void {
    this.#firstMissedAt.delete(metadata.uid);
  }

  /** Undefined while it is too early to tell. */
  async check(ctx: Context, node: Node): Promise<InstanceCheck | undefined> {
    const maxAgeMs = node.spec.providerID ? FRESH : NAME_MATCH_MAX_AGE_MS;
    const askedAt = performance.now();
    try {
      const [existence, isStopped, listedSamples] = await Promise.all([
        this.instances.instanceExists(ctx, node, maxAgeMs),
        this.instances.instanceShutdown(ctx, node, maxAgeMs),
        this.instances.countListed(ctx, node.spec.providerID ? this.#sampleNodes : []),
      ]);
      if (existence === 'unlisted') return this.#absence(node, listedSamples > 0, askedAt);
      this.forget(node);
      return { kind: isStopped ? 'stopped' : existence };
    } catch (error) {
      ctx.signal.throwIfAborted();
      const isUnmatched = error instanceof UserError && error.reason === 'InstanceNotFound';
      // The list that it was not found in may be older than the Node.
      if (isUnmatched && ageMs(node) < maxAgeMs) return undefined;
      return { kind: isUnmatched ? 'unmatched' : 'error', why: messageOf(error) };
    }
  }

  #absence(node: Node, seesOthers: boolean, askedAt: number): InstanceCheck {
    const { uid } = node.metadata;
    const firstMissedAt = this.#firstMissedAt.get(uid) ?? performance.now();
    // A read that shows nothing at all is no evidence.
    if (seesOthers) this.#firstMissedAt.set(uid, firstMissedAt);
    return {
      kind: 'unlisted',
      isLocalProviderId: this.#isLocal(node),
      seesOthers,
      nodeAgeMs: ageMs(node),
      missingForMs: Math.max(0, askedAt - firstMissedAt),
    };
  }

  #isLocal({ spec: { providerID = '' } }: Node): boolean {
    return isLocalProviderId(providerID, this.cloud.profile, this.cloud.region);
  }
}
