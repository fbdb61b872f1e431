import { digest } from '../../base/digest.ts';
import { CLIENT_TOKEN_PREFIX } from '../model/machines.ts';
import type { Tags, Instance } from '../model/resources.ts';
import type { ClusterTagProfile } from '../profiles/profile.ts';

export interface ClusterIdentity {
  readonly id: string;
  /** Other IDs of the same cluster. They are recognised and never written. */
  readonly aliases?: readonly string[];
  /** Whether the cluster was set up with the legacy tag, which new resources then carry too. */
  readonly usesLegacyTag?: boolean;
}

/** Which cloud resources belong to this cluster, going by their tags. */
export class Cluster {
  /** The ID that new resources are tagged with. */
  readonly id: string;
  /** Every ID that counts as ours, `id` first. */
  readonly ids: readonly string[];
  readonly #tagging: ClusterTagProfile;
  readonly #usesLegacyTag: boolean;

  constructor(tagging: ClusterTagProfile, { id, aliases = [], usesLegacyTag = false }: ClusterIdentity) {
    this.id = id;
    this.ids = [...new Set([id, ...aliases])];
    this.#tagging = tagging;
    this.#usesLegacyTag = usesLegacyTag;
  }

  /** Whether the tags hold our cluster tag, with any value: `shared` counts as much as `owned`. */
  owns(tags: Tags): boolean {
    const { prefix, legacyKey, legacyMarksMembership } = this.#tagging;
    return this.ids.some(
      (id) => tags.has(prefix + id) || (legacyMarksMembership && tags.get(legacyKey) === id),
    );
  }

  /** Whether a node pool of this cluster launched the instance. On Outscale, its tags come later. */
  hasLaunched({ clientToken }: Pick<Instance, 'clientToken'>): boolean {
    return this.ids.some((id) => clientToken?.startsWith(clientTokenPrefixOf(id)));
  }

  /**
   * Whether the tags hold the cluster tag of this cluster or another. Like the Go controllers, this
   * overlooks the legacy tag, so that the subnets they chose stay eligible.
   */
  namesAnyCluster(tags: Tags): boolean {
    return clusterIdsIn(tags, this.#tagging).length > 0;
  }

  /** Whether the tags give another cluster a share in the resource, or say that it is not ours alone. */
  isSharedOrForeign(tags: Tags): boolean {
    const { prefix, legacyKey, legacyMarksMembership } = this.#tagging;
    const legacyId = legacyMarksMembership ? tags.get(legacyKey) : undefined;
    const named = [...clusterIdsIn(tags, this.#tagging), ...(legacyId ? [legacyId] : [])];
    return named.some((id) => !this.ids.includes(id) || tags.get(prefix + id) === 'shared');
  }

  /** Whether the tags hold every key that a new resource gets, which is what a policy's conditions ask for. */
  hasOwnerTags(tags: Tags): boolean {
    return [...this.ownerTags().keys()].every((key) => tags.has(key));
  }

  /** The tags that mark a new resource as this cluster's. */
  ownerTags(): Tags {
    const tags = new Map([[this.#tagging.prefix + this.id, 'owned']]);
    if (this.#usesLegacyTag) tags.set(this.#tagging.legacyKey, this.id);
    return tags;
  }
}

/** Client tokens are stored in the cloud, so their form must not change. */
export function clientTokenPrefixOf(clusterId: string): string {
  return `${CLIENT_TOKEN_PREFIX}${digest(clusterId)}-`;
}

export function clusterIdsIn(tags: Tags, { prefix }: ClusterTagProfile): string[] {
  return [...tags.keys()]
    .filter((key) => key.startsWith(prefix) && key !== prefix)
    .map((key) => key.slice(prefix.length));
}

export function isSameCluster(a: string, b: string, { sharedIdPart }: ClusterTagProfile): boolean {
  const sharedPartOf = (id: string): string => sharedIdPart?.exec(id)?.[0] ?? id;
  return sharedPartOf(a) === sharedPartOf(b);
}
