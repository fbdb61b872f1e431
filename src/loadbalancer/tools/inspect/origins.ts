// Where each of a balancer's settings comes from.
import { unique } from '../../../base/lists.ts';
import { inheritedAmong } from '../../adoption/inherit.ts';
import { suppressedEntry } from '../../adoption/state-codec.ts';
import { validate } from '../../desired.ts';
import type { PlanContext } from '../../plan/context.ts';
import { type Annotation, ANNOTATIONS, type SettingName } from '../../spec/annotations.ts';
import { attempt, collect } from '../../spec/diagnostics.ts';
import { desireProbe } from '../../spec/probe.ts';
import { type RawAnnotation, shortKey, spellingsOf } from '../../spec/spelling.ts';

export interface SettingOrigin {
  readonly name: string;
  readonly value: string;
  readonly origin: 'annotation' | 'spec' | 'predecessor' | 'default';
  readonly note?: string;
}

/** Each is another way to write the other. */
const ALIASES: Partial<Record<SettingName, SettingName>> = { internal: 'scheme', scheme: 'internal' };

export function originsOf(context: PlanContext): SettingOrigin[] {
  const { cloud, service, settings } = context;
  const { written } = spellingsOf(service, cloud.profile.balancing);
  const ranges = service.spec.loadBalancerSourceRanges.join(', ');
  const isGiven = (setting?: SettingName): boolean =>
    setting !== undefined && (setting in settings || (setting === 'sourceRanges' && ranges !== ''));
  const defaults = (Object.keys(ANNOTATIONS) as SettingName[]).filter(
    (setting) => applies(context, setting) && !isGiven(setting) && !isGiven(ALIASES[setting]),
  );
  return [
    ...written.map((annotation) => ofAnnotation(context, annotation)),
    ...(ranges ? [{ name: 'loadBalancerSourceRanges', value: ranges, origin: 'spec' } as const] : []),
    ...inherited(context),
    ...defaults.map((setting): SettingOrigin => ({
      name: settings.keyOf(setting),
      value: defaultOf(context, setting),
      origin: 'default',
    })),
  ];
}

function ofAnnotation(context: PlanContext, annotation: RawAnnotation): SettingOrigin {
  const { settings, stored } = context;
  const { setting, key, raw } = annotation;
  const entry = { name: shortKey(key), value: raw };
  const isRead = ANNOTATIONS[setting].type.parse(raw.trim(), raw) !== undefined;
  const isAbsent = !(setting in settings) && applies(context, setting) && isRead;
  if (stored.entries.has(suppressedEntry(annotation)) || (stored.adopting && isAbsent))
    return { ...entry, origin: 'predecessor', note: 'not applied, as it was not in effect at the takeover' };
  const note = settings.invalid.has(setting) ? 'invalid' : setting in settings ? undefined : 'no effect';
  return { ...entry, origin: 'annotation', note };
}

function inherited(context: PlanContext): SettingOrigin[] {
  const { kind, serving, stored } = context;
  const spec = collect(validate(context)).value?.spec;
  const differences = spec
    ? serving.flatMap((live) => inheritedAmong(stored, kind.diff(context, spec, live)))
    : [];
  const origins = differences.map(({ field, observed, desired }): SettingOrigin => ({
    name: field,
    value: [observed].flat().join(', '),
    origin: 'predecessor',
    // A difference may hash more than the wanted value, which is then no plain one.
    note:
      typeof desired === 'string' || typeof desired === 'number' || typeof desired === 'boolean'
        ? `kept in place of ${desired}`
        : undefined,
  }));
  return unique(origins, ({ name, value }) => `${name} ${value}`);
}

function applies({ balancerType }: PlanContext, setting: SettingName): boolean {
  const { balancerTypes }: Annotation = ANNOTATIONS[setting];
  return balancerTypes?.includes(balancerType) ?? true;
}

/** The reference writes a default that depends on the kind of balancer as `10; NLB 30`. */
function defaultOf(context: PlanContext, setting: SettingName): string {
  if (setting === 'healthProtocol' || setting === 'healthPort' || setting === 'healthPath') {
    // The Local policy and the cloud config can point the probe at kube-proxy.
    const probe = collect(attempt(desireProbe(context, 'TCP'))).value;
    const value = { healthProtocol: probe?.protocol, healthPort: probe?.port, healthPath: probe?.path }[
      setting
    ];
    if (value !== undefined && probe?.port !== 'traffic-port') return String(value);
  }
  const text: string = ANNOTATIONS[setting].default;
  const [, usual = text, type, special = ''] = /^(.*); (CLB|NLB|LBU) (.*)$/.exec(text) ?? [];
  return type === context.balancerType ? special : usual;
}
