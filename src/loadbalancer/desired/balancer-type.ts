import type { CloudInfo } from '../../cloud/cloud.ts';
import type { AnyBalancer } from '../../cloud/model/network-balancers.ts';
import type { BalancerType } from '../../cloud/profiles/balancing.ts';
import { type Diagnostics, quote } from '../diagnostics.ts';
import { ANNOTATIONS } from '../settings/annotations.ts';
import { BALANCER_TYPE_TITLES, type Settings } from '../settings/settings.ts';

const CLASSIC_TYPES = ['classic', 'elb', 'clb'];

export function isForAnotherController({ type }: Settings): boolean {
  return type === 'external' || type === 'nlb-ip';
}

export function balancerTypeOf({ profile }: CloudInfo, live: AnyBalancer): BalancerType {
  return live.kind === 'network' ? 'NLB' : profile.balancing.balancerTypes[0];
}

/** A live balancer keeps its kind, whatever is asked for. */
export function desireBalancerType(
  cloud: CloudInfo,
  settings: Settings,
  live: AnyBalancer | undefined,
  diagnostics: Diagnostics,
): BalancerType {
  const { title, balancing } = cloud.profile;
  const [usual] = balancing.balancerTypes;
  const { type = 'classic' } = settings;
  const key = settings.keyOf('type');
  const hasNlbs = balancing.balancerTypes.includes('NLB');
  const wanted = type === 'nlb' && hasNlbs ? 'NLB' : usual;
  const balancerType = live ? balancerTypeOf(cloud, live) : wanted;

  if (balancerType !== wanted || isForAnotherController(settings)) {
    diagnostics.refuse(
      'ImmutableSetting',
      `The Service has ${BALANCER_TYPE_TITLES[balancerType]}, and its kind cannot change: restore ${key}, or delete the ` +
        'Service and create it again.',
    );
  } else if (type === 'nlb' && !hasNlbs) {
    diagnostics.notice(
      'IgnoredSetting',
      `${title} has no network load balancer, so the Service gets ${BALANCER_TYPE_TITLES[usual]}: remove ${key}.`,
    );
  } else if (wanted === usual && !CLASSIC_TYPES.includes(type)) {
    diagnostics.notice(
      'IgnoredSetting',
      `${key} is ${quote(type)}, which means nothing: write ${ANNOTATIONS.type.type.expects}.`,
    );
  }
  return balancerType;
}
