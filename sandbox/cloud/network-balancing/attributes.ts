import { misconfigured } from '../balancing/lookup.ts';
import { type ApiRequest, refuse, type Reply } from '../wire/action.ts';
import type { Params } from '../wire/params.ts';
import { carriesUdp, requestedBalancer, requestedTargetGroup } from './lookup.ts';
import type { Attributes, NetworkBalancer, TargetGroup } from './state.ts';

type Validator = (value: string) => boolean;
type Table = Record<string, [initial: string, isValid: Validator]>;

const oneOf =
  (...words: string[]): Validator =>
  (value) =>
    words.includes(value);
const between =
  (min: number, max: number, ...words: string[]): Validator =>
  (value) =>
    words.includes(value) || (/^\d+$/.test(value) && Number(value) >= min && Number(value) <= max);
const isSwitch = oneOf('true', 'false');

const PRESERVES_CLIENT_IP = 'preserve_client_ip.enabled';
const ENDS_DRAINED = 'deregistration_delay.connection_termination.enabled';
const ENDS_UNHEALTHY = 'target_health_state.unhealthy.connection_termination.enabled';
const UNHEALTHY_DRAINING = 'target_health_state.unhealthy.draining_interval_seconds';

const OF_BALANCERS: Table = {
  'access_logs.s3.enabled': ['false', isSwitch],
  'access_logs.s3.bucket': ['', () => true],
  'access_logs.s3.prefix': ['', (value) => !/^\/|\/$|AWSLogs/.test(value)],
  'deletion_protection.enabled': ['false', isSwitch],
  'dns_record.client_routing_policy': [
    'any_availability_zone',
    oneOf('any_availability_zone', 'availability_zone_affinity', 'partial_availability_zone_affinity'),
  ],
  'ipv6.deny_all_igw_traffic': ['false', isSwitch],
  'load_balancing.cross_zone.enabled': ['false', isSwitch],
  'secondary_ips.auto_assigned.per_subnet': ['0', between(0, 7)],
  'zonal_shift.config.enabled': ['false', isSwitch],
};

const OF_TARGET_GROUPS: Table = {
  [ENDS_DRAINED]: ['false', isSwitch],
  'deregistration_delay.timeout_seconds': ['300', between(0, 3600)],
  'load_balancing.cross_zone.enabled': [
    'use_load_balancer_configuration',
    oneOf('true', 'false', 'use_load_balancer_configuration'),
  ],
  [PRESERVES_CLIENT_IP]: ['true', isSwitch],
  'proxy_protocol_v2.enabled': ['false', isSwitch],
  'stickiness.enabled': ['false', isSwitch],
  'stickiness.type': ['source_ip', oneOf('source_ip')],
  'target_group_health.dns_failover.minimum_healthy_targets.count': ['1', between(1, Infinity, 'off')],
  'target_group_health.dns_failover.minimum_healthy_targets.percentage': ['off', between(1, 100, 'off')],
  'target_group_health.unhealthy_state_routing.minimum_healthy_targets.count': ['1', between(1, Infinity)],
  'target_group_health.unhealthy_state_routing.minimum_healthy_targets.percentage': [
    'off',
    between(1, 100, 'off'),
  ],
  [ENDS_UNHEALTHY]: ['true', isSwitch],
  [UNHEALTHY_DRAINING]: ['0', between(0, 360_000)],
};

export function balancerDefaults(scheme: NetworkBalancer['scheme']): Attributes {
  return { ...initial(OF_BALANCERS), 'ipv6.deny_all_igw_traffic': String(scheme === 'internal') };
}

export function targetGroupDefaults(group: Pick<TargetGroup, 'protocol' | 'targetType'>): Attributes {
  const isUdp = carriesUdp(group);
  return {
    ...initial(OF_TARGET_GROUPS),
    [PRESERVES_CLIENT_IP]: String(isUdp || group.targetType === 'instance'),
    [ENDS_DRAINED]: String(isUdp),
    [ENDS_UNHEALTHY]: String(!isUdp),
  };
}

export function describeLoadBalancerAttributes(request: ApiRequest): Reply {
  return describe(requestedBalancer(request).attributes);
}

export function modifyLoadBalancerAttributes(request: ApiRequest): Reply {
  const balancer = requestedBalancer(request);
  const attributes = { ...balancer.attributes, ...readAttributes(request.params, OF_BALANCERS) };
  const bucket = attributes['access_logs.s3.bucket'];
  if (attributes['access_logs.s3.enabled'] === 'true') {
    if (!bucket) refuse('ValidationError', "The value of 'access_logs.s3.bucket' cannot be empty.");
    if (!request.state.buckets.has(bucket)) misconfigured(`Access Denied for bucket: ${bucket}.`);
  }
  balancer.attributes = attributes;
  return describe(attributes);
}

export function describeTargetGroupAttributes(request: ApiRequest): Reply {
  return describe(requestedTargetGroup(request).attributes);
}

export function modifyTargetGroupAttributes(request: ApiRequest): Reply {
  const group = requestedTargetGroup(request);
  const attributes = { ...group.attributes, ...readAttributes(request.params, OF_TARGET_GROUPS) };
  const forbid = (key: string, value: string) => {
    if (attributes[key] === value)
      misconfigured(`${key} cannot be ${value} for a ${group.protocol} target group.`);
  };
  if (carriesUdp(group)) {
    forbid(PRESERVES_CLIENT_IP, 'false');
    forbid(ENDS_UNHEALTHY, 'true');
  }
  if (group.protocol === 'TLS') forbid('stickiness.enabled', 'true');
  if (attributes[ENDS_UNHEALTHY] === 'true' && attributes[UNHEALTHY_DRAINING] !== '0')
    misconfigured(`${UNHEALTHY_DRAINING} needs ${ENDS_UNHEALTHY} to be false.`);
  group.attributes = attributes;
  return describe(attributes);
}

function readAttributes(params: Params, table: Table): Attributes {
  const pairs = params.requiredList('Attributes').map((member): [string, string] => {
    const key = member.required('Key');
    const value = member.text('Value') ?? '';
    const entry = Object.hasOwn(table, key) ? table[key] : undefined;
    const [, isValid] = entry ?? member.invalid('Key', 'is not recognized');
    return isValid(value) ? [key, value] : member.invalid('Value', `is not valid for ${key}`);
  });
  return Object.fromEntries(pairs);
}

function initial(table: Table): Attributes {
  return Object.fromEntries(Object.entries(table).map(([key, [value]]) => [key, value]));
}

function describe(attributes: Attributes): Reply {
  return { Attributes: Object.entries(attributes).map(([Key, Value]) => ({ Key, Value })) };
}
