// What the clouds give a new resource, and the names by which they know its settings.
import type { NetworkAttributes } from './network-balancers.ts';
import type { Attributes, Policy } from './resources.ts';

/** What a balancer has until its attributes are first modified. */
export const INITIAL_ATTRIBUTES = {
  idleTimeoutSeconds: 60,
  crossZone: false,
  draining: false,
  drainingTimeoutSeconds: 300,
  accessLog: false,
  accessLogPrefix: '',
  accessLogIntervalMinutes: 60,
} as const satisfies Attributes;

/** What a network balancer has until its attributes are first modified, as far as we set them. */
export const INITIAL_BALANCER_ATTRIBUTES: NetworkAttributes = new Map([
  ['load_balancing.cross_zone.enabled', 'false'],
  ['access_logs.s3.enabled', 'false'],
  ['access_logs.s3.bucket', ''],
  ['access_logs.s3.prefix', ''],
]);

export const PRESERVES_CLIENT_IP = 'preserve_client_ip.enabled';
export const SENDS_PROXY_HEADER = 'proxy_protocol_v2.enabled';
export const DRAINING_SECONDS = 'deregistration_delay.timeout_seconds';

/** The same for a target group of instances, as far as we reset them whoever changed them. */
export const INITIAL_TARGET_ATTRIBUTES: NetworkAttributes = new Map([
  [PRESERVES_CLIENT_IP, 'true'],
  [SENDS_PROXY_HEADER, 'false'],
  [DRAINING_SECONDS, '300'],
]);

/** What a target group's attribute may hold: one of some words, or a whole number in a range. */
export interface TargetAttribute {
  readonly initial: string;
  /** Where a group that carries UDP starts with another value. */
  readonly initialForUdp?: string;
  readonly words: readonly string[];
  readonly range?: readonly [min: number, max: number];
}

const SWITCH = ['true', 'false'];
const COUNT = [1, 1_000_000] as const;
const PERCENTAGE = { initial: 'off', words: ['off'], range: [1, 100] } as const;

/** All that AWS documents for the target group of a network balancer. */
export const TARGET_ATTRIBUTES: ReadonlyMap<string, TargetAttribute> = new Map(
  Object.entries<TargetAttribute>({
    [PRESERVES_CLIENT_IP]: { initial: 'true', words: SWITCH },
    [SENDS_PROXY_HEADER]: { initial: 'false', words: SWITCH },
    [DRAINING_SECONDS]: { initial: '300', words: [], range: [0, 3600] },
    'deregistration_delay.connection_termination.enabled': {
      initial: 'false',
      initialForUdp: 'true',
      words: SWITCH,
    },
    'load_balancing.cross_zone.enabled': {
      initial: 'use_load_balancer_configuration',
      words: [...SWITCH, 'use_load_balancer_configuration'],
    },
    'stickiness.enabled': { initial: 'false', words: SWITCH },
    'stickiness.type': { initial: 'source_ip', words: ['source_ip'] },
    'target_group_health.dns_failover.minimum_healthy_targets.count': {
      initial: '1',
      words: ['off'],
      range: COUNT,
    },
    'target_group_health.dns_failover.minimum_healthy_targets.percentage': PERCENTAGE,
    'target_group_health.unhealthy_state_routing.minimum_healthy_targets.count': {
      initial: '1',
      words: [],
      range: COUNT,
    },
    'target_group_health.unhealthy_state_routing.minimum_healthy_targets.percentage': PERCENTAGE,
    'target_health_state.unhealthy.connection_termination.enabled': {
      initial: 'true',
      initialForUdp: 'false',
      words: SWITCH,
    },
    'target_health_state.unhealthy.draining_interval_seconds': {
      initial: '0',
      words: [],
      range: [0, 360_000],
    },
  }),
);

export function initialTargetAttributes(protocol: string): NetworkAttributes {
  return new Map(
    [...TARGET_ATTRIBUTES].map(([key, { initial, initialForUdp = initial }]) => [
      key,
      protocol.endsWith('UDP') ? initialForUdp : initial,
    ]),
  );
}

/** Named as the Go controllers name it. */
export const PROXY_POLICY: Policy = {
  name: 'k8s-proxyprotocol-enabled',
  type: 'ProxyProtocolPolicyType',
  attributes: { ProxyProtocol: 'true' },
};
