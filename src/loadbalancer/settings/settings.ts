import { isDeepStrictEqual } from 'node:util';
import type { BalancerType, BalancingProfile } from '../../cloud/profiles/balancing.ts';
import type { Service } from '../../kube/objects.ts';
import { Diagnostics, quote } from '../diagnostics.ts';
import { type Annotation, ANNOTATIONS, type SettingName, type SettingValues } from './annotations.ts';
import { keyFor, shortKey, type Spellings, spellingsOf, type UnknownAnnotation } from './spelling.ts';

export const BALANCER_TYPE_TITLES: Readonly<Record<BalancerType, string>> = {
  CLB: 'a classic load balancer',
  NLB: 'a network load balancer',
  LBU: 'an Outscale LBU',
};

export interface Settings extends SettingValues {
  /** Those that were written wrongly or misspelt, so that their absence says nothing. */
  readonly invalid: ReadonlySet<SettingName>;
  /** The annotation's key as the Service spells it, for a message. */
  keyOf(setting: SettingName): string;
}

/** Parses what applies to the flavour, or everything without one, and reports the rest. */
export function parseSettings(
  { written, unknown }: Spellings,
  profile: BalancingProfile,
  balancerType?: BalancerType,
  diagnostics = new Diagnostics(),
): Settings {
  const values: Partial<Record<SettingName, unknown>> = {};
  const invalid = new Set(unknown.flatMap(({ meant }) => meant?.setting ?? []));
  const keyOf = (setting: SettingName): string =>
    shortKey(
      written.find((entry) => entry.setting === setting)?.key ??
        keyFor(ANNOTATIONS[setting].names[0], profile.annotationPrefixes[0]),
    );
  const refuse = (setting: SettingName, message: string): void => {
    diagnostics.refuse('InvalidAnnotation', message);
    values[setting] = undefined;
    invalid.add(setting);
  };

  for (const annotation of unknown) diagnostics.notice('UnknownAnnotation', describeUnknown(annotation));
  for (const { setting, key, raw } of written) {
    const { type, balancerTypes }: Annotation = ANNOTATIONS[setting];
    const value = type.parse(raw.trim(), raw);
    if (balancerType && !balancerTypes.includes(balancerType)) {
      diagnostics.notice(
        'IgnoredSetting',
        `${shortKey(key)} has no effect on ${BALANCER_TYPE_TITLES[balancerType]}: remove it.`,
      );
    } else if (value === undefined) {
      refuse(setting, `${shortKey(key)} is ${quote(raw)}: write ${type.expects}.`);
    } else if (setting in values && !isDeepStrictEqual(values[setting], value)) {
      refuse(setting, `${keyOf(setting)} and ${shortKey(key)} disagree: remove one of them.`);
    } else {
      values[setting] = value;
    }
  }
  return { ...(values as SettingValues), invalid, keyOf };
}

/** The settings, for a question that comes before planning. The plan reports what is wrong with them. */
export function peekSettings(service: Service, profile: BalancingProfile): Settings {
  return parseSettings(spellingsOf(service, profile), profile);
}

function describeUnknown({ key, meant }: UnknownAnnotation): string {
  const remedy = meant ? `did you mean ${shortKey(meant.key)}?` : 'remove it.';
  return `The annotation ${shortKey(key)} is unknown here and has no effect: ${remedy}`;
}
