import type { Context } from '../../base/context.ts';
import { hasCode, isCloudError, POSTPONED } from '../calls/cloud-error.ts';
import type { Action } from '../model/actions.ts';
import type { TagChange, Tags } from '../model/resources.ts';
import { OWN_TAG_PREFIX } from '../model/tags.ts';
import type { Writer } from './writer.ts';

export type TagAction = Extract<Action, { change: TagChange }>;

const NO_TAGS: Tags = new Map();

/**
 * Our own tags record which other tag keys we set. Those keys are therefore removed before the record is
 * rewritten, and our own unneeded tags are removed last, so that a crash between two calls loses nothing.
 */
export async function applyTags(ctx: Context, writer: Writer, action: TagAction): Promise<void> {
  const { kind, ids } = resourceOf(writer, action);
  const only = (set: Tags, remove: readonly string[]): Action => ({ ...action, change: { set, remove } });
  const removeKeys = (keys: readonly string[]): Promise<unknown> =>
    writer.send(ctx, only(NO_TAGS, keys), `remove-${kind}-tags`, { ids, keys });

  const { set, remove } = action.change;
  const own = remove.filter((key) => key.startsWith(OWN_TAG_PREFIX));
  const others = remove.filter((key) => !key.startsWith(OWN_TAG_PREFIX));
  if (others.length > 0) await removeKeys(others);
  if (set.size > 0) await writer.send(ctx, only(set, []), `add-${kind}-tags`, { ids, tags: set });
  if (own.length === 0) return;
  await removeKeys(own).catch((error: unknown) => {
    if (!isCloudError(error, 'denied') && !hasCode(error, POSTPONED)) throw error;
    // An emptied tag of our own counts as absent.
    const tags = new Map(own.map((key) => [key, '']));
    return writer.send(ctx, only(NO_TAGS, own), `add-${kind}-tags`, { ids, tags });
  });
}

/** Also makes the next listing read the resource's tags again, whether or not the write succeeds. */
function resourceOf(
  { caches }: Writer,
  action: TagAction,
): { kind: 'group' | 'balancer' | 'network'; ids: string[] } {
  switch (action.kind) {
    case 'tag-group':
      return { kind: 'group', ids: [action.groupId] };
    case 'tag-balancer':
      caches.balancers.listing.invalidateTags([action.name]);
      return { kind: 'balancer', ids: [action.name] };
    case 'tag-network-balancer':
      caches.network.listing.invalidateTags([action.balancer.name]);
      return { kind: 'network', ids: [action.balancer.arn] };
    case 'tag-target-group':
      caches.network.targetGroups.invalidateTags([action.group.name]);
      return { kind: 'network', ids: [action.group.arn] };
  }
}
