import { isDeepStrictEqual } from 'node:util';
import { memoize } from '../../base/memoize.ts';
import type { CloudInfo } from '../../cloud/cloud.ts';
import type { BalancerType, BalancingProfile } from '../../cloud/profiles/balancing.ts';
import type { Service } from '../../kube/objects.ts';
import { type Annotation, ANNOTATIONS, type SettingName, type SettingValues } from './annotations.ts';
import { collect, notice, type Planning, quote, refusal, refuse } from './diagnostics.ts';
import {
  keyFor,
  type RawAnnotation,
  shortKey,
  type Spellings,
  spellingsOf,
  type UnknownAnnotation,
} from './spelling.ts';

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

/** What the functions in this folder need. None of it comes from the cloud's resources. */
export interface SpecContext {
  readonly cloud: CloudInfo;
  readonly service: Service;
  readonly balancerType: BalancerType;
  readonly settings: Settings;
}

const valueOf = memoize(({ setting, raw }: RawAnnotation): unknown =>
  ANNOTATIONS[setting].type.parse(raw.trim(), raw),
);

/** Parses what applies to the type of balancer, or everything without one, and reports the rest. */
export function* parseSettings(
  { written, unknown }: Spellings,
  profile: BalancingProfile,
  balancerType?: BalancerType,
): Planning<Settings> {
  const values: Partial<Record<SettingName, unknown>> = {};
  const invalid = new Set(unknown.flatMap(({ meant }) => meant?.setting ?? []));
  const keyOf = (setting: SettingName): string =>
    shortKey(
      written.find((entry) => entry.setting === setting)?.key ??
        keyFor(ANNOTATIONS[setting].names[0], profile.annotationPrefixes[0]),
    );

  for (const annotation of unknown) yield notice('UnknownAnnotation', describeUnknown(annotation));
  const parsed = written.map((entry) => ({ ...entry, value: valueOf(entry) }));
  const others = Object.fromEntries(parsed.map(({ setting, value }) => [setting, value]));
  for (const { setting, key, raw, value } of parsed) {
    const { type, balancerTypes, isForgiven }: Annotation = ANNOTATIONS[setting];
    if (balancerType && balancerTypes?.includes(balancerType) === false) {
      yield notice(
        'IgnoredSetting',
        `${shortKey(key)} has no effect on ${BALANCER_TYPE_TITLES[balancerType]}: remove it.`,
      );
    } else if (value === undefined && isForgiven?.(balancerType, others, raw.trim())) {
      yield notice(
        'IgnoredSetting',
        `${shortKey(key)} is ${quote(raw)}, and has no effect: write ${type.expects}.`,
        setting,
      );
    } else if (value !== undefined && (!(setting in values) || isDeepStrictEqual(values[setting], value))) {
      values[setting] = value;
    } else {
      const message =
        value === undefined
          ? `${shortKey(key)} is ${quote(raw)}: write ${type.expects}.`
          : `${keyOf(setting)} and ${shortKey(key)} disagree: remove one of them.`;
      yield refusal('InvalidAnnotation', message, setting);
      values[setting] = undefined;
      invalid.add(setting);
    }
  }
  for (const { setting } of written) {
    const { needs }: Annotation = ANNOTATIONS[setting];
    const needed = needs as SettingName | undefined;
    if (needed && values[setting] !== undefined && !(needed in values))
      yield notice('IgnoredSetting', `${keyOf(setting)} has no effect without ${keyOf(needed)}.`);
  }
  return { ...(values as SettingValues), invalid, keyOf };
}

/**
 * The settings, for a question that comes before planning. The plan reports what is wrong with them. Every Service is
 * asked, another controller's too, so the source ranges are left out: they are slow to parse.
 */
export function peekSettings(service: Service, profile: BalancingProfile): Settings {
  return peek(profile)(spellingsOf(service, profile));
}

const peek = memoize((profile: BalancingProfile) =>
  memoize(
    ({ written, unknown }: Spellings) =>
      collect(
        parseSettings(
          { written: written.filter(({ setting }) => setting !== 'sourceRanges'), unknown },
          profile,
        ),
      ).value,
  ),
);

function describeUnknown({ key, meant }: UnknownAnnotation): string {
  const remedy = meant ? `did you mean ${shortKey(meant.key)}?` : 'remove it.';
  return `The annotation ${shortKey(key)} is unknown here and has no effect: ${remedy}`;
}

/** Checks a list that must have one item for each balancer. */
export function oneForEach<T>(
  settings: Settings,
  setting: SettingName,
  items: readonly T[] | undefined,
): readonly T[] | undefined {
  const { count = 1 } = settings;
  if (items === undefined || items.length === count) return items;
  const message = `${settings.keyOf(setting)} lists ${items.length}, but the number of balancers is ${count}: list one for each.`;
  return refuse('InvalidAnnotation', message, setting, 'count');
}

/** Where access logs go, if they are on. */
export function* accessLogOf({
  settings,
  balancerType,
}: SpecContext): Planning<{ accessLogBucket: string; accessLogPrefix: string } | undefined> {
  const { accessLog, accessLogBucket, accessLogPrefix = '' } = settings;
  if (!accessLog) return undefined;
  if (accessLogBucket !== undefined) return { accessLogBucket, accessLogPrefix };
  const message = `${settings.keyOf('accessLog')} needs a bucket: name one in ${settings.keyOf('accessLogBucket')}.`;
  // Outscale's early controller builds the balancer without logs.
  yield (balancerType === 'LBU' ? notice : refuse)('InvalidAnnotation', message, 'accessLog');
  return undefined;
}

export function asksForPublicIp(service: Service, settings: Settings): boolean {
  return Boolean(service.spec.loadBalancerIP ?? settings.publicIps ?? settings.ipPool);
}

export function accessLogHint(settings: Settings): string {
  return `Check ${settings.keyOf('accessLogBucket')}, and that the bucket lets the cloud write.`;
}
