import { formatList } from '../../base/lists.ts';
import type { Tags } from '../../cloud/model/resources.ts';
import type { SettingName } from '../spec/annotations.ts';
import { quote, refuse } from '../spec/diagnostics.ts';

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
  settings: readonly SettingName[],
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
  const [reason, cause] = only
    ? ['AmbiguousReference', `fits several ${noun}s: ${candidates}. Write the ID of one`]
    : ['UnknownReference', `is no ${noun} in the cluster's network. It has: ${candidates}`];
  return refuse(reason, `${origin} names ${quote(reference)}, which ${cause}.`, ...settings);
}

export function titleOf({ id, name, tags }: Nameable): string {
  const title = name ?? tags.get('Name');
  return title === undefined ? id : `${id} (${title})`;
}
