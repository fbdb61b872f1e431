import { mention } from '../../base/lists.ts';
import type { Tags } from '../../cloud/model.ts';
import { quote } from '../findings.ts';
import type { Draft } from './draft.ts';

/** The tags that the operator and the Service ask for, less any that would steer a controller. */
export function desireUserTags({ site, options, settings, findings }: Draft): Tags {
  const tags = new Map([...options.extraTags, ...(settings.tags ?? [])]);
  const ownerTags = site.cluster.ownerTags();
  const reserved = [...tags.keys()].filter(
    (key) => site.profile.balancing.reservedTags.test(key) || ownerTags.has(key),
  );
  for (const key of reserved) tags.delete(key);
  if (reserved.length > 0) {
    findings.notice(
      'IgnoredSetting',
      `The tags ${mention(reserved.map(quote))} are reserved and were not set: remove them from ${settings.keyOf('tags')}.`,
    );
  }
  return tags;
}
