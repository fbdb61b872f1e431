import { PRESERVES_CLIENT_IP, SENDS_PROXY_HEADER } from '../../cloud/model/defaults.ts';
import type { Predecessor, SettingName } from '../spec/annotations.ts';
import type { Settings } from '../spec/settings.ts';

export const PREDECESSOR_TITLES: Readonly<Record<Predecessor, string>> = {
  CLB: 'cloud-provider-aws',
  NLB: 'cloud-provider-aws',
  'LBU 0.x': 'cloud-provider-osc 0.x',
  'LBU 1.x': 'cloud-provider-osc 1.x',
};

/** Outscale's controller has two generations, and nothing tells which one the operator would go back to. */
export const PREDECESSOR_CHOICES = ['any', '0.x', '1.x'] as const;
export type PredecessorChoice = (typeof PREDECESSOR_CHOICES)[number];

/** A use of an annotation that some Go controllers cannot carry on with. */
interface Gap {
  readonly setting: SettingName;
  readonly in: readonly Predecessor[];
  /** Whether the value is one that matters. By default any is. */
  readonly when?: (settings: Settings, raw: string) => boolean;
  /** For an annotation that they do not read at all: what follows from that. */
  readonly ignoredSo?: string;
  /** For any other, continues "The annotation ...". */
  readonly effect?: string;
  readonly undo: string;
}

const ALL = ['CLB', 'NLB', 'LBU 0.x', 'LBU 1.x'] as const;
const NOT_1X = ['CLB', 'NLB', 'LBU 0.x'] as const;
const isNotAll = (references: readonly string[] | undefined, prefix: string): boolean =>
  references?.some((reference) => !reference.startsWith(prefix)) ?? false;

function each(settings: readonly SettingName[], gap: Omit<Gap, 'setting'>): Gap[] {
  return settings.map((setting) => ({ ...gap, setting }));
}

/** Unlike `ignoredBy` in the table of annotations, this leaves out what does no harm to a live balancer. */
export const GAPS: readonly Gap[] = [
  {
    setting: 'scheme',
    in: ALL,
    when: ({ scheme, internal }) => scheme === 'internal' && internal === undefined,
    ignoredSo: 'the balancer would be treated as public',
    undo: 'Add aws-load-balancer-internal: "true".',
  },
  {
    setting: 'internal',
    in: ['LBU 1.x'],
    when: (_, raw) => !/^(true|t|1|false)$/i.test(raw),
    effect: 'must be a boolean',
    undo: 'Write "true" or "false".',
  },
  {
    setting: 'deletionPolicy',
    in: ALL,
    when: ({ deletionPolicy }) => deletionPolicy === 'retain',
    ignoredSo: 'deleting the Service would delete its balancer',
    undo: 'Protect the Service from deletion in another way, and remove the annotation.',
  },
  {
    setting: 'paused',
    in: ALL,
    when: ({ paused }) => paused === true,
    ignoredSo: 'changes made by hand would be undone',
    undo: 'Finish the repair, and remove the annotation.',
  },
  {
    setting: 'proxyProtocol',
    in: ['NLB'],
    ignoredSo: 'a new target group would send no PROXY header',
    undo: 'Set proxy_protocol_v2.enabled=true in aws-load-balancer-target-group-attributes, and remove it.',
  },
  {
    setting: 'proxyProtocol',
    in: ['CLB', 'LBU 0.x'],
    when: ({ proxyProtocol }) => proxyProtocol !== '*',
    effect: 'is refused unless it is *',
    undo: 'Write *, or move the ports that take no PROXY header to another Service.',
  },
  {
    setting: 'tlsPolicy',
    in: ['CLB', 'LBU 0.x'],
    when: ({ tlsPolicy = [] }) => tlsPolicy.length > 1 || isNotAll(tlsPolicy, 'ELB'),
    effect: 'must name one predefined policy',
    undo: 'Name a predefined policy.',
  },
  {
    setting: 'tlsPolicy',
    in: ['LBU 1.x'],
    ignoredSo: 'a rebuilt listener would get the default policy',
    undo: 'Check that clients accept the default policy, and remove the annotation.',
  },
  ...each(['securityGroups', 'extraSecurityGroups'], {
    in: ALL,
    when: ({ securityGroups = [], extraSecurityGroups = [] }, raw) =>
      [...securityGroups, ...extraSecurityGroups].some(
        (name) => !name.startsWith('sg-') && raw.includes(name),
      ),
    effect: 'takes IDs only',
    undo: 'Write the IDs of the groups.',
  }),
  {
    setting: 'securityGroups',
    in: ['LBU 0.x'],
    effect: 'would have the rules of its first group overwritten',
    undo: "Remove it, or make sure that the group holds nothing but this Service's rules.",
  },
  {
    setting: 'extraSecurityGroups',
    in: ['NLB'],
    effect: 'is refused on a network balancer',
    undo: 'Remove it.',
  },
  {
    setting: 'subnets',
    in: ['LBU 0.x', 'LBU 1.x'],
    when: ({ subnets }) => isNotAll(subnets, 'subnet-'),
    effect: 'takes IDs only',
    undo: 'Write the ID of the subnet.',
  },
  {
    setting: 'targetGroupAttributes',
    in: ['NLB'],
    when: ({ targetGroupAttributes }) =>
      [...(targetGroupAttributes?.keys() ?? [])].some(
        (key) => key !== PRESERVES_CLIENT_IP && key !== SENDS_PROXY_HEADER,
      ),
    effect: `is refused with any key but ${PRESERVES_CLIENT_IP} and ${SENDS_PROXY_HEADER}`,
    undo: 'Remove the other keys.',
  },
  {
    setting: 'certificate',
    in: ['NLB'],
    when: (_, raw) => raw.includes(','),
    effect: 'is read as one ARN',
    undo: 'Keep the first certificate only.',
  },
  {
    setting: 'backendProtocol',
    in: NOT_1X,
    when: ({ backendProtocol }, raw) => raw !== backendProtocol,
    effect: 'is understood in lower case only',
    undo: 'Write it in lower case, with no spaces.',
  },
  ...each(['tlsPorts', 'elasticIps', 'privateIps'], {
    in: NOT_1X,
    when: (_, raw) => /\s/.test(raw),
    effect: 'is misread with spaces in it',
    undo: 'Remove the spaces.',
  }),
  ...each(['draining', 'crossZone', 'accessLog'], {
    in: ALL,
    when: (_, raw) => !/^(1|t|T|true|True|TRUE|0|f|F|false|False|FALSE)$/.test(raw),
    effect: 'is refused unless it is true or false',
    undo: 'Write "true" or "false".',
  }),
  {
    setting: 'nodeLabels',
    in: ['LBU 0.x'],
    ignoredSo: 'every Node would become a backend',
    undo: 'Remove it. The label node.kubernetes.io/exclude-from-external-load-balancers still keeps a Node out.',
  },
  {
    setting: 'targetRole',
    in: ['LBU 0.x'],
    ignoredSo: 'another group of the Nodes may be opened',
    undo: 'Remove it.',
  },
  ...each(['healthProtocol', 'healthPort', 'healthPath'], {
    in: ['LBU 0.x'],
    ignoredSo: 'the probe would go back to its default',
    undo: 'Check that the default probe suits the Service, and remove the annotation.',
  }),
  {
    setting: 'ingressAddress',
    in: ['LBU 0.x'],
    when: ({ ingressAddress }) => ingressAddress !== 'hostname',
    ignoredSo: "the Service's status would lose its IP",
    undo: 'Move whatever reads the IP to the host name, and remove the annotation.',
  },
  ...each(['publicIps', 'ipPool'], {
    in: ['LBU 0.x'],
    ignoredSo: 'a rebuilt LBU would have another IP',
    undo: 'Move clients to the host name. Removing the annotation changes the IP at once.',
  }),
];
