import { formatList } from '../../base/lists.ts';
import type { Tags } from '../../cloud/model/resources.ts';
import { quote } from '../diagnostics.ts';
import type { PlanContext } from './context.ts';

/** The tags that the operator and the Service ask for, less any that would steer a controller. */
export function desireUserTags({ cloud, options, settings, diagnostics }: PlanContext): Tags {
  const tags = new Map([...options.extraTags, ...(settings.tags ?? [])]);
  const ownerTags = cloud.cluster.ownerTags();
  const reserved = [...tags.keys()].filter(
    (key) => cloud.profile.balancing.reservedTags.test(key) || ownerTags.has(key),
  );
  for (const key of reserved) tags.delete(key);
  if (reserved.length > 0) {
    diagnostics.notice(
      'IgnoredSetting',
      `The tags ${formatList(reserved.map(quote))} are reserved and were not set: remove them from ${settings.keyOf('tags')}.`,
    );
  }
  return tags;
}
