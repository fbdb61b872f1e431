import type { Site } from '../../cloud/cloud.ts';
import type { AnyBalancer } from '../../cloud/network-model.ts';
import type { Flavour } from '../../cloud/profiles/balancing.ts';
import { type Findings, quote } from '../findings.ts';
import { ANNOTATIONS } from '../settings/annotations.ts';
import { FLAVOUR_TITLES, type Settings } from '../settings/settings.ts';

const CLASSIC_TYPES = ['classic', 'elb', 'clb'];

export function isForAnotherController({ type }: Settings): boolean {
  return type === 'external' || type === 'nlb-ip';
}

export function flavourOf({ profile }: Site, live: AnyBalancer): Flavour {
  return live.kind === 'network' ? 'NLB' : profile.balancing.flavours[0];
}

/** A live balancer keeps its kind, whatever is asked for. */
export function desireFlavour(
  site: Site,
  settings: Settings,
  live: AnyBalancer | undefined,
  findings: Findings,
): Flavour {
  const { title, balancing } = site.profile;
  const [usual] = balancing.flavours;
  const { type = 'classic' } = settings;
  const key = settings.keyOf('type');
  const wanted = type === 'nlb' ? 'NLB' : usual;
  const flavour = live ? flavourOf(site, live) : wanted;

  if (!balancing.flavours.includes(wanted)) {
    findings.refuse('UnsupportedService', `${title} has no network load balancer: remove ${key}.`);
    return usual;
  }
  if (flavour !== wanted || isForAnotherController(settings)) {
    findings.refuse(
      'ImmutableSetting',
      `The Service has ${FLAVOUR_TITLES[flavour]}, and its kind cannot change: restore ${key}, or delete the ` +
        'Service and create it again.',
    );
  } else if (wanted === usual && !CLASSIC_TYPES.includes(type)) {
    findings.notice(
      'IgnoredSetting',
      `${key} is ${quote(type)}, which means nothing: write ${ANNOTATIONS.type.type.expects}.`,
    );
  }
  return flavour;
}
