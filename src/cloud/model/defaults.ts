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

/** The same for a target group of instances. */
export const INITIAL_TARGET_ATTRIBUTES: NetworkAttributes = new Map([
  [PRESERVES_CLIENT_IP, 'true'],
  [SENDS_PROXY_HEADER, 'false'],
  [DRAINING_SECONDS, '300'],
]);

/** Named as the Go controllers name it. */
export const PROXY_POLICY: Policy = {
  name: 'k8s-proxyprotocol-enabled',
  type: 'ProxyProtocolPolicyType',
  attributes: { ProxyProtocol: 'true' },
};
