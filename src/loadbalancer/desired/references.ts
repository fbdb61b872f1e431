import { UserError } from '../../base/errors.ts';
import { formatList } from '../../base/lists.ts';
import type { Tags } from '../../cloud/model/resources.ts';
import { quote } from '../diagnostics.ts';

interface Nameable {
  readonly id: string;
  readonly name?: string;
  readonly tags: Tags;
}

/** Finds the one subnet or group that an ID or a name stands for. `origin` says where it was written. */
export function resolve<T extends Nameable>(
  reference: string,
  known: ReadonlyMap<string, T>,
  noun: 'subnet' | 'security group',
  origin: string,
  trustsTagsOf: (resource: T) => boolean = () => true,
): T {
  const byId = known.get(reference.toLowerCase());
  if (byId) return byId;

  const all = [...known.values()];
  const named = all.filter(
    (each) => each.name === reference || (each.tags.get('Name') === reference && trustsTagsOf(each)),
  );
  const [only] = named;
  if (only && named.length === 1) return only;
  const candidates = formatList((only ? named : all).map(titleOf).sort(), 12) || 'none';
  throw new UserError(
    only
      ? `${origin} names ${quote(reference)}, which fits several ${noun}s: ${candidates}. Write the ID of one.`
      : `${origin} names ${quote(reference)}, which is no ${noun} in the cluster's network. It has: ${candidates}.`,
    only ? 'AmbiguousReference' : 'UnknownReference',
  );
}

export function titleOf({ id, name, tags }: Nameable): string {
  const title = name ?? tags.get('Name');
  return title === undefined ? id : `${id} (${title})`;
}
