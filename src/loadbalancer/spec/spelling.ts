import { memoize } from '../../base/memoize.ts';
import { nearest } from '../../base/nearest.ts';
import { OWN_TAG_PREFIX } from '../../cloud/model/tags.ts';
import type { BalancingProfile } from '../../cloud/profiles/balancing.ts';
import type { Service } from '../../kube/objects.ts';
import { type Annotation, ANNOTATIONS, type Predecessor, type SettingName } from './annotations.ts';

const DOMAIN = 'service.beta.kubernetes.io/';
const PREFIXED = /^service\.beta\.kubernetes\.io\/(aws|osc)-load-?balancer-(.*)$/;
const MAX_UNKNOWN = 10;
/** For each setting. Letter case gives a key thousands of spellings, and each is parsed. */
const MAX_MIXED_CASE_KEYS = 2;

/** The names that Outscale's 0.x controller reads after `osc-`. It reads all others after `aws-` only. */
const EARLY_OSC_NAMES = /osc-load-balancer-(name|name-length|subnet-id)$/;

/** An annotation as it stands on a Service. */
export interface RawAnnotation {
  readonly setting: SettingName;
  readonly key: string;
  readonly raw: string;
}

/** A key that looks like one of ours and is not. */
export interface UnknownAnnotation {
  readonly key: string;
  readonly meant?: { readonly setting: SettingName; readonly key: string };
}

export interface Spellings {
  readonly written: readonly RawAnnotation[];
  readonly unknown: readonly UnknownAnnotation[];
}

const SETTINGS_BY_NAME = new Map(
  (Object.keys(ANNOTATIONS) as SettingName[]).flatMap((setting) =>
    ANNOTATIONS[setting].names.map((name): [string, SettingName] => [name, setting]),
  ),
);

/** Sorts a Service's annotation keys, in any letter case, into settings and near misses. */
export function spellingsOf(service: Service, profile: BalancingProfile): Spellings {
  return spellingsOn(profile)(service);
}

const spellingsOn = memoize((profile: BalancingProfile) =>
  memoize((service: Service) => sortKeys(service, profile)),
);

function sortKeys({ metadata }: Service, profile: BalancingProfile): Spellings {
  const written: RawAnnotation[] = [];
  const unknown: UnknownAnnotation[] = [];
  const mixedCaseKeys = (setting: SettingName): number =>
    written.filter((entry) => entry.setting === setting && entry.key !== entry.key.toLowerCase()).length;
  for (const [key, raw] of Object.entries(metadata.annotations)) {
    const lower = key.toLowerCase();
    const [, cloud, name = lower] = PREFIXED.exec(lower) ?? [];
    if (cloud === undefined && !lower.startsWith(OWN_TAG_PREFIX) && !lower.startsWith(`${DOMAIN}load-`))
      continue;
    const prefix =
      profile.annotationPrefixes.find((known) => known === cloud) ?? profile.annotationPrefixes[0];
    const setting = SETTINGS_BY_NAME.get(name);
    if (
      setting &&
      lower === keyFor(name, prefix) &&
      (key === lower || mixedCaseKeys(setting) < MAX_MIXED_CASE_KEYS)
    ) {
      // A predecessor reads a blank `internal` as true.
      if ((setting === 'internal' ? raw : raw.trim()) !== '') written.push({ setting, key, raw });
    } else if (unknown.length < MAX_UNKNOWN) {
      unknown.push({ key, meant: guess(name, prefix) });
    }
  }
  return { written, unknown };
}

export function keyFor(name: string, prefix: string): string {
  return name.includes('/') ? name : `${DOMAIN}${prefix}-load-balancer-${name}`;
}

/** A key as messages show it. */
export function shortKey(key: string): string {
  return key.replace(DOMAIN, '');
}

/** Whether this Go controller may have taken no notice of the annotation. */
export function mayHaveIgnored(predecessor: Predecessor, { setting, key, raw }: RawAnnotation): boolean {
  const { ignoredBy = [] }: Annotation = ANNOTATIONS[setting];
  if (ignoredBy.includes(predecessor)) return true;
  if (predecessor === 'LBU 1.x') return false;
  if (setting === 'type' && raw !== raw.trim().toLowerCase()) return true;
  return key !== key.toLowerCase() || (key.includes('/osc-') && !EARLY_OSC_NAMES.test(key));
}

function guess(name: string, prefix: string): UnknownAnnotation['meant'] {
  const tail = (known: string): string => known.replace(/^.*\/(load-balancer-)?/, '');
  const names = [...SETTINGS_BY_NAME.keys()];
  // Words may be added or left out in front. One word alone, such as `type`, ends too many other keys.
  const endsIn = (long: string, short: string): boolean => short.includes('-') && long.endsWith(`-${short}`);
  const best =
    nearest(tail(name), names.map(tail)) ??
    names.map(tail).find((known) => endsIn(name, known) || endsIn(known, name));
  const meant = names.find((known) => tail(known) === best) ?? '';
  const setting = SETTINGS_BY_NAME.get(meant);
  return setting && { setting, key: keyFor(meant, prefix) };
}
