import type { BalancerType } from '../../cloud/profiles/balancing.ts';
import * as value from './values.ts';

/** The Go controllers, by the balancers they build. Outscale's has two generations. */
export type Predecessor = 'CLB' | 'NLB' | 'LBU 0.x' | 'LBU 1.x';

export interface Annotation<T = unknown> {
  /** What follows `aws-load-balancer-` or `osc-load-balancer-`, or a whole key. The first is preferred. */
  readonly names: readonly [string, ...string[]];
  readonly type: value.ValueType<T>;
  /** The types of balancer that it applies to, if not all. */
  readonly balancerTypes?: readonly BalancerType[];
  /** Those that take no notice of it, at least once their balancer exists. */
  readonly ignoredBy?: readonly Predecessor[];
  /** Another setting, without which this one has no effect. */
  readonly needs?: string;
  /**
   * Whether an invalid value gives a notice, and not a refusal: where a Go controller builds the balancer all
   * the same, and doing without the setting exposes nothing. `others` holds a key for each that is written.
   */
  readonly isForgiven?: (
    on: BalancerType | undefined,
    others: Readonly<Record<string, unknown>>,
    raw: string,
  ) => boolean;
  readonly default: string;
  readonly help: string;
}

const CLASSIC = ['CLB', 'LBU'] as const;
const AWS = ['CLB', 'NLB'] as const;
const LBU = ['LBU'] as const;
const NLB = ['NLB'] as const;
const BOTH_LBUS = ['LBU 0.x', 'LBU 1.x'] as const;
const EVERYONE = [...AWS, ...BOTH_LBUS] as const;

const always = (): boolean => true;
/** The Go controllers refuse a number that does not parse, even where they make no use of it. */
const isNumber = (raw: string): boolean => /^[+-]?\d+$/.test(raw);

const port = value.integer(1, 65535);
const threshold = value.integer(2, 10);
const references = value.listOf(value.text('an ID or a name'));

/** Every annotation. Parsing, validation, takeover and the reference page all come from this table. */
export const ANNOTATIONS = {
  type: {
    names: ['type'],
    type: value.balancerType,
    ignoredBy: BOTH_LBUS,
    default: 'classic',
    help: 'The kind of balancer. A change needs a new balancer. On Outscale, `nlb` gives an LBU.',
  },
  internal: {
    names: ['internal'],
    type: value.internal,
    default: 'false',
    help: 'Whether the balancer has private addresses only. A CIDR counts as true. A change needs a new balancer.',
  },
  scheme: {
    names: ['scheme'],
    type: value.oneOf('internal', 'internet-facing'),
    ignoredBy: EVERYONE,
    default: 'internet-facing',
    help: 'Another way to say whether the balancer is internal.',
  },
  names: {
    names: ['name'],
    type: value.listOf(value.matching(/^-*[a-z\d][a-z\d-]*$/i, 'a name of letters, digits and hyphens')),
    ignoredBy: [...AWS, 'LBU 0.x'],
    isForgiven: always,
    default: "from the Service's UID",
    help: 'One name for each balancer, cut to the longest allowed length. A change needs a new balancer.',
  },
  nameLength: {
    names: ['name-length'],
    type: value.integer(1, 255),
    balancerTypes: LBU,
    ignoredBy: BOTH_LBUS,
    isForgiven: always,
    default: '32',
    help: 'The longest that a name may be. More than 32 counts as 32.',
  },
  count: {
    names: ['instances'],
    type: value.integer(1, 3),
    balancerTypes: LBU,
    ignoredBy: BOTH_LBUS,
    default: '1',
    help: 'How many LBUs serve the Service. A change needs a new balancer.',
  },
  subregions: {
    names: ['subregions'],
    type: value.listOf(value.matching(/^[a-z][a-z\d-]*$/i, 'a subregion or its letter')),
    balancerTypes: LBU,
    ignoredBy: BOTH_LBUS,
    default: 'a, b, c',
    help: 'One subregion for each LBU. A change needs a new balancer.',
  },
  subnets: {
    names: ['subnets', 'subnet-id'],
    type: references,
    ignoredBy: ['NLB', ...BOTH_LBUS],
    default: 'discovered',
    help: 'Subnets by ID or `Name` tag: one for each zone on AWS, one for each LBU on Outscale.',
  },
  securityGroups: {
    names: ['security-groups', 'security-group'],
    type: references,
    ignoredBy: NLB,
    default: 'a group of its own',
    help: 'Groups by ID, name or `Name` tag, in place of the one that the controller makes.',
  },
  extraSecurityGroups: {
    names: ['extra-security-groups'],
    type: references,
    ignoredBy: NLB,
    default: 'none',
    help: 'More groups to attach. Their rules are never changed.',
  },
  sourceRanges: {
    names: ['service.beta.kubernetes.io/load-balancer-source-ranges'],
    type: value.cidrs,
    default: 'everyone',
    help: 'Who may connect. `spec.loadBalancerSourceRanges` wins over it.',
  },
  tags: {
    names: ['additional-resource-tags'],
    type: value.pairs,
    default: 'none',
    help: 'Tags for everything made for the Service. They win over `--extra-loadbalancer-tags`.',
  },
  nodeLabels: {
    names: ['target-node-labels'],
    type: value.pairs,
    ignoredBy: ['LBU 0.x'],
    default: 'all Nodes',
    help: 'Labels that a backend Node must all have. A key alone matches any value.',
  },
  targetRole: {
    names: ['target-role'],
    type: value.text('a role'),
    balancerTypes: LBU,
    ignoredBy: ['LBU 0.x'],
    default: 'worker',
    help: "Picks the Nodes' group to open, by its `OscK8sRole/<role>` tag.",
  },
  backendProtocol: {
    names: ['backend-protocol'],
    type: value.oneOf('tcp', 'http', 'https', 'ssl'),
    isForgiven: (on, others) => on === 'NLB' || !('certificate' in others),
    default: 'tcp',
    help: 'What the balancer speaks to the Nodes. `https` and `ssl` count only on ports with a certificate.',
  },
  certificate: {
    names: ['ssl-cert'],
    type: value.setOf(value.matching(/^[!-~]{1,2048}$/, "a certificate's ARN or ORN")),
    default: 'none',
    help:
      'Ends TLS at the balancer. Given the right, a new certificate is swapped in without dropping the listener. ' +
      'Only an NLB takes several, and serves the first by default.',
  },
  tlsPorts: {
    names: ['ssl-ports'],
    needs: 'certificate',
    type: value.listOf(value.matching(/^(\*|[a-z\d-]+)$/i, "a port's number or name, or *")),
    isForgiven: (_, others) => !('certificate' in others),
    default: '*',
    help: 'The ports that get the certificate.',
  },
  tlsPolicy: {
    names: ['ssl-negotiation-policy'],
    needs: 'certificate',
    type: value.listOf(value.matching(/^[\w.-]{1,128}$/, 'a policy, protocol or cipher name')),
    ignoredBy: ['LBU 1.x'],
    isForgiven: (_, others) => !('certificate' in others),
    default: "the cloud's",
    help:
      'A predefined TLS policy. A classic balancer also takes the name of a policy defined on it, or a ' +
      'list of protocols and ciphers.',
  },
  proxyProtocol: {
    names: ['proxy-protocol'],
    type: value.either(value.oneOf('*'), value.listOf(port)),
    ignoredBy: NLB,
    isForgiven: (on) => on === 'NLB',
    default: 'off',
    help: 'Sends a PROXY header to these node ports: version 1 from a classic balancer, 2 from an NLB.',
  },
  healthProtocol: {
    names: ['healthcheck-protocol'],
    type: value.oneOf('TCP', 'HTTP', 'HTTPS', 'SSL'),
    ignoredBy: ['NLB', 'LBU 0.x'],
    default: 'TCP; HTTP with a path',
    help: 'How the Nodes are probed. An NLB has no SSL probe.',
  },
  healthPort: {
    names: ['healthcheck-port'],
    type: value.either(port, value.oneOf('traffic-port')),
    ignoredBy: ['NLB', 'LBU 0.x'],
    default: "traffic-port; kube-proxy's for UDP",
    help: "The port probed. A classic balancer's `traffic-port` is the first node port.",
  },
  healthPath: {
    names: ['healthcheck-path'],
    type: value.matching(/^\/[!-~]{0,1000}$/, 'a path that starts with /'),
    ignoredBy: EVERYONE,
    isForgiven: (_, { healthProtocol }) => healthProtocol !== 'HTTP' && healthProtocol !== 'HTTPS',
    default: '/',
    help: 'The path of an HTTP or HTTPS probe.',
  },
  healthInterval: {
    names: ['healthcheck-interval'],
    type: value.integer(5, 600),
    default: '10; NLB 30',
    help: 'Seconds between probes, at most 300 on AWS.',
  },
  healthTimeout: {
    names: ['healthcheck-timeout'],
    type: value.integer(2, 120),
    ignoredBy: NLB,
    isForgiven: (on, _, raw) => on === 'NLB' && isNumber(raw),
    default: "5; NLB the cloud's",
    help: 'Seconds that a probe may take: less than the interval, and at most 60 on a classic balancer.',
  },
  healthyThreshold: {
    names: ['healthcheck-healthy-threshold'],
    type: threshold,
    default: '2; NLB 3',
    help: 'Good probes in a row that bring a Node in.',
  },
  unhealthyThreshold: {
    names: ['healthcheck-unhealthy-threshold'],
    type: threshold,
    default: '3; CLB 6',
    help: 'Bad probes in a row that take a Node out.',
  },
  idleTimeout: {
    names: ['connection-idle-timeout'],
    type: value.integer(1, 4000),
    balancerTypes: CLASSIC,
    default: '60',
    help: 'Seconds after which a silent connection is closed.',
  },
  draining: {
    names: ['connection-draining-enabled'],
    type: value.boolean,
    balancerTypes: CLASSIC,
    default: 'false',
    help: 'Lets open connections finish when a Node leaves.',
  },
  drainingTimeout: {
    names: ['connection-draining-timeout'],
    needs: 'draining',
    type: value.integer(1, 3600),
    balancerTypes: CLASSIC,
    isForgiven: (_, { draining }, raw) => !draining && isNumber(raw),
    default: '300',
    help: 'Seconds that draining may take.',
  },
  crossZone: {
    names: ['cross-zone-load-balancing-enabled'],
    type: value.boolean,
    balancerTypes: AWS,
    default: 'false',
    help: 'Spreads traffic over the Nodes of all zones, as an LBU always does.',
  },
  accessLog: {
    names: ['access-log-enabled'],
    type: value.boolean,
    ignoredBy: ['LBU 0.x'],
    default: 'false',
    help: 'Writes access logs to a bucket.',
  },
  accessLogBucket: {
    names: ['access-log-s3-bucket-name', 'access-log-oos-bucket-name'],
    needs: 'accessLog',
    type: value.matching(/^[\w.-]{1,255}$/, "a bucket's name"),
    isForgiven: (_, { accessLog }) => !accessLog,
    default: 'none',
    help: 'The bucket for access logs.',
  },
  accessLogPrefix: {
    names: ['access-log-s3-bucket-prefix', 'access-log-oos-bucket-prefix'],
    type: value.text('a folder'),
    default: 'none',
    help: 'The folder in that bucket.',
  },
  accessLogInterval: {
    names: ['access-log-emit-interval'],
    type: value.oneOf('5', '60'),
    balancerTypes: CLASSIC,
    isForgiven: (_, { accessLog }, raw) => !accessLog && isNumber(raw),
    default: '60',
    help: 'Minutes between log files.',
  },
  publicIps: {
    names: ['ip-id'],
    type: value.listOf(value.either(value.matching(/^e?ipalloc-[\da-f]+$/i, "a public IP's ID"), value.ipv4)),
    balancerTypes: LBU,
    ignoredBy: BOTH_LBUS,
    default: "one of Outscale's",
    help: "One of the account's public IPs for each LBU. `spec.loadBalancerIP` does the same for one.",
  },
  ipPool: {
    names: ['ip-pool'],
    type: value.text("a pool's name"),
    balancerTypes: LBU,
    ignoredBy: BOTH_LBUS,
    default: 'none',
    help: 'Takes a free public IP tagged `OscK8sIPPool=<pool>` for each LBU.',
  },
  ingressAddress: {
    names: ['ingress-address'],
    type: value.oneOf('hostname', 'ip', 'both'),
    balancerTypes: LBU,
    ignoredBy: ['LBU 0.x'],
    default: 'hostname',
    help: "What the Service's status shows.",
  },
  ingressIpMode: {
    names: ['ingress-ipmode'],
    type: value.oneOf('Proxy', 'VIP'),
    balancerTypes: LBU,
    ignoredBy: ['LBU 0.x'],
    default: 'Proxy',
    help: 'The `ipMode` beside a published IP. With `VIP`, pods bypass the LBU, its TLS and its PROXY header.',
  },
  elasticIps: {
    names: ['eip-allocations'],
    type: value.listOf(value.matching(/^eipalloc-[\da-f]+$/i, "an Elastic IP's allocation ID")),
    balancerTypes: NLB,
    ignoredBy: NLB,
    default: "AWS's own",
    help: 'One Elastic IP for each subnet, in the same order. A change within a zone needs a new balancer.',
  },
  privateIps: {
    names: ['private-ipv4-addresses'],
    type: value.listOf(value.ipv4),
    balancerTypes: NLB,
    ignoredBy: NLB,
    default: 'any',
    help: 'One address in each subnet of an internal NLB. A change within a zone needs a new balancer.',
  },
  ipAddressType: {
    names: ['ip-address-type'],
    type: value.oneOf('ipv4', 'dualstack'),
    balancerTypes: NLB,
    ignoredBy: NLB,
    isForgiven: always,
    default: 'from `spec.ipFamilies`',
    help: 'Whether the NLB also takes IPv6 clients.',
  },
  targetGroupAttributes: {
    names: ['target-group-attributes'],
    type: value.pairs,
    balancerTypes: NLB,
    ignoredBy: NLB,
    default: "the cloud's",
    help: "Any attribute that AWS documents for an NLB's target group, such as `preserve_client_ip.enabled`.",
  },
  deletionPolicy: {
    names: ['outrigger.ccm/deletion-policy'],
    type: value.oneOf('delete', 'retain'),
    default: 'delete',
    help: 'With `retain`, the balancer and its address outlive the Service, with no backends.',
  },
  adopt: {
    names: ['outrigger.ccm/adopt'],
    type: value.matching(/^[a-z\d-]{1,32}$/i, "a retained balancer's name"),
    default: 'none',
    help: 'Gives a new Service a balancer that was retained in its namespace.',
  },
  replace: {
    names: ['outrigger.ccm/replace'],
    type: value.boolean,
    default: 'false',
    help: 'Lets an edit that cannot be made in place build a new balancer, with a new address, beside the old one.',
  },
  replaceOverlap: {
    names: ['outrigger.ccm/replace-overlap'],
    type: value.duration,
    default: '1h',
    help: "How long a replaced balancer goes on serving once its successor's address is published.",
  },
  paused: {
    names: ['outrigger.ccm/paused'],
    type: value.boolean,
    default: 'false',
    help: 'Stops all cloud writes for the Service, its deletion too.',
  },
} as const satisfies Record<string, Annotation>;

export type SettingName = keyof typeof ANNOTATIONS;

/** The parsed annotations of one Service. One that is absent, empty or invalid has no value. */
export type SettingValues = {
  readonly [Name in SettingName]?: (typeof ANNOTATIONS)[Name]['type'] extends value.ValueType<infer T>
    ? T
    : never;
};
