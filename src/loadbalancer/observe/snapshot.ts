import type { Context } from '../../base/context.ts';
import type { Cloud } from '../../cloud/cloud.ts';
import { ListCache } from '../../cloud/inventory/list-cache.ts';
import { TaggedListCache } from '../../cloud/inventory/tagged-list-cache.ts';
import type { Tags } from '../../cloud/model/resources.ts';
import type { CloudSnapshot } from '../../cloud/model/snapshot.ts';
import { keyOf, type Service } from '../../kube/objects.ts';
import { entriesInGroup, entriesInStatus } from '../adoption/state-codec.ts';
import { SERVICE_TAG } from './ownership.ts';

/** However long a Service waited in the queue, no plan rests on a read older than this. */
const MAX_READ_AGE_MS = 10_000;

/** The caches that ownership is decided from. */
function snapshotCaches({ inventory }: Cloud): Pick<ListCache<unknown>, 'read' | 'unsureForMs'>[] {
  const { balancers, groups, network } = inventory;
  return [balancers.listing, groups.listing, ...(network ? [network.listing, network.targetGroups] : [])];
}

/** The snapshot less what is tagged for other Services, so that a reconcile does not cost more with each. */
export function candidatesFor(
  { inventory }: Cloud,
  service: Service,
  snapshot: CloudSnapshot,
): CloudSnapshot {
  const narrowed = <T extends { readonly tags: Tags }>(listing?: ListCache<T>): ReadonlyMap<string, T> =>
    new Map([keyOf(service), undefined].flatMap((named) => [...(listing?.where(serviceTagOf, named) ?? [])]));
  const groups = narrowed(inventory.groups.listing);
  // Stored state outranks a tag that names another Service.
  const stored = [entriesInStatus(service), ...[...groups.values()].map(entriesInGroup)];
  if (stored.some(({ size }) => size > 0)) return { ...snapshot, groups };
  return {
    ...snapshot,
    balancers: narrowed(inventory.balancers.listing),
    networkBalancers: narrowed(inventory.network?.listing),
    targetGroups: narrowed(inventory.network?.targetGroups),
    groups,
  };
}

/** How long until a read is sure to show every write whose outcome we do not know. */
export function unsureForMs(cloud: Cloud): number {
  return Math.max(...snapshotCaches(cloud).map((cache) => cache.unsureForMs));
}

function serviceTagOf({ tags }: { readonly tags: Tags }): string | undefined {
  return tags.get(SERVICE_TAG);
}

/** The `maxAgeMs` of a read that may justify a write: one that came after the write's cause. */
export function readAfter(causedAt: number): number {
  return Math.min(MAX_READ_AGE_MS, performance.now() - causedAt);
}

export async function readSnapshot(ctx: Context, cloud: Cloud, maxAgeMs: number): Promise<CloudSnapshot> {
  await Promise.all(snapshotCaches(cloud).map((listing) => listing.read(ctx, maxAgeMs)));
  return cloud.inventory.snapshot();
}

/** The caches whose tags cost calls of their own. */
export function taggedCaches({
  inventory: { balancers, network },
}: Cloud): Pick<TaggedListCache<never>, 'checkTags' | 'invalidateTags'>[] {
  return [balancers.listing, ...(network ? [network.listing, network.targetGroups] : [])];
}
