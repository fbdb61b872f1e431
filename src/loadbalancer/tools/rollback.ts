import { formatList, groupBy, sameMembers, unique } from '../../base/lists.ts';
import { GAPS, PREDECESSOR_TITLES, type PredecessorChoice } from '../adoption/predecessors.ts';
import { readRecord } from '../adoption/replacement-record.ts';
import { suppressedEntry } from '../adoption/state-codec.ts';
import { createPlanContext } from '../kinds.ts';
import type { Inputs } from '../observe/inputs.ts';
import { cutName, defaultNames, MAX_NAME_LENGTH } from '../observe/names.ts';
import { isBackendGroup, networkBalancersIn } from '../observe/ownership.ts';
import type { PlanContext } from '../plan/context.ts';
import { ANNOTATIONS, type Predecessor, type SettingName } from '../spec/annotations.ts';
import { collect } from '../spec/diagnostics.ts';
import { REPLACING } from '../spec/mode.ts';
import { keyFor, type RawAnnotation, shortKey, spellingsOf } from '../spec/spelling.ts';

/** A live balancer does not need these to be read, or other checks speak for them. */
const HARMLESS_UNREAD: readonly SettingName[] = [
  'names',
  'nameLength',
  'count',
  'subregions',
  'ingressIpMode',
];

const RECREATE =
  'Create a Service that does without it, move clients to the new address, and delete this one.';

/** Something that a Service uses and a Go controller lacks. */
export interface Obstacle {
  readonly lackedBy: readonly string[];
  readonly problem: string;
  readonly undo: string;
}

type Limitation = Omit<Obstacle, 'lackedBy'>;

const MID_REPLACEMENT: Limitation = {
  problem: 'The balancer is being replaced, and one of the two would never be deleted.',
  undo: `Undo the edit or let the replacement finish, and run this again once the condition ${REPLACING} is gone.`,
};

/** What stands in the way of handing the Service back. Pure. */
export function findObstacles(inputs: Inputs, choice: PredecessorChoice): Obstacle[] {
  const context = collect(createPlanContext(inputs)).value;
  const { stored, settings } = context;
  const generations: Predecessor[] = choice === 'any' ? ['LBU 0.x', 'LBU 1.x'] : [`LBU ${choice}`];
  const predecessors = context.balancerType === 'LBU' ? generations : [context.balancerType];
  if (readRecord(inputs.service))
    return [{ ...MID_REPLACEMENT, lackedBy: predecessors.map((each) => PREDECESSOR_TITLES[each]) }];
  // What Outrigger has not touched yet, or has not applied since, is as the Go controller had it.
  if (stored.adopting) return [];
  const { written } = spellingsOf(inputs.service, inputs.cloud.profile.balancing);
  const inEffect = written.filter(
    (entry) => settings[entry.setting] !== undefined && !stored.entries.has(suppressedEntry(entry)),
  );
  const found = predecessors.flatMap((predecessor) =>
    [
      ...nameObstacles(context, predecessor, written),
      ...featureObstacles(context, predecessor),
      ...inEffect.flatMap((entry) => annotationObstacles(context, predecessor, entry)),
    ].map((limitation) => ({ ...limitation, title: PREDECESSOR_TITLES[predecessor] })),
  );
  const alike = groupBy(found, ({ problem, undo }) => problem + undo).values();
  return [...alike].flatMap((same) =>
    same
      .slice(0, 1)
      .map(({ problem, undo }) => ({ lackedBy: same.map(({ title }) => title), problem, undo })),
  );
}

/** The Go controllers find a balancer by nothing but the name that they would give it. */
function nameObstacles(
  context: PlanContext,
  predecessor: Predecessor,
  written: readonly RawAnnotation[],
): Limitation[] {
  const { cloud, service, settings, serving } = context;
  const { names, nameLength = MAX_NAME_LENGTH } = settings;
  const actual = serving.map(({ name }) => name);
  if (actual.length === 0) return [];
  if (actual.length > 1 && predecessor === 'LBU 0.x')
    return [
      { problem: `The Service has ${actual.length} LBUs, and only one can be managed.`, undo: RECREATE },
    ];

  const reads = (setting: SettingName): boolean =>
    written.some((entry) => entry.setting === setting && entry.key === keyReadBy(predecessor, entry));
  const isNameable = context.balancerType === 'LBU';
  const whole =
    (isNameable && reads('names') && names) || defaultNames(service, cloud.profile.balancing, actual.length);
  const length = predecessor === 'LBU 0.x' && reads('nameLength') ? nameLength : MAX_NAME_LENGTH;
  const sought = whole.map((name) => cutName(name, length));
  if (sameMembers(sought, actual)) return [];
  return [
    {
      problem: `The balancer is named ${formatList(actual)}, so it would not be found, and a second would be made.`,
      undo: isNameable
        ? `Set osc-load-balancer-name to ${actual.join()}.`
        : `Move to a balancer with the default name: set aws-load-balancer-name to ${sought.join()}, and outrigger.ccm/replace to "true".`,
    },
  ];
}

function featureObstacles(
  { cloud, service, serving, observed }: PlanContext,
  predecessor: Predecessor,
): Limitation[] {
  const { ports, loadBalancerIP } = service.spec;
  const groups = serving.flatMap(({ groupIds }) => groupIds).flatMap((id) => observed.groups.get(id) ?? []);
  const limitations: Limitation[] = [];
  const add = (problem: string, undo: string): number => limitations.push({ problem, undo });

  if (unique(ports, ({ protocol }) => protocol).length > 1)
    add('A Service with both TCP and UDP ports is refused.', 'Move the UDP ports to a Service of their own.');
  if (loadBalancerIP)
    add(
      'spec.loadBalancerIP is not honoured.',
      `Set osc-load-balancer-ip-id to ${loadBalancerIP}, and remove it.`,
    );
  if (networkBalancersIn(serving).some(({ dualStack }) => dualStack)) {
    add(
      'The NLB is dual-stack, and its rules for IPv6 clients would not be kept up.',
      'Set aws-load-balancer-ip-address-type to ipv4.',
    );
  }
  if (groups.some((group) => isBackendGroup(cloud, group))) {
    add(
      'The balancer reaches the Nodes through the shared backend group, which would never be deleted.',
      'Run Outrigger without --shared-backend-security-group until outrigger plan shows no changes.',
    );
  }
  if (predecessor === 'NLB' && groups.length > 0 && cloud.config.nlbSecurityGroupMode !== 'Managed') {
    add(
      'The NLB has a security group, whose rules would no longer follow the Service.',
      'Set NLBSecurityGroupMode = Managed in the cloud config.',
    );
  }
  if (predecessor.startsWith('LBU') && cloud.config.healthProbeMode === 'Shared') {
    add(
      'The shared health probe would go back to a probe of the first node port.',
      'Remove ClusterServiceLoadBalancerHealthProbeMode from the cloud config.',
    );
  }
  return limitations;
}

function annotationObstacles(
  { settings }: PlanContext,
  predecessor: Predecessor,
  entry: RawAnnotation,
): Limitation[] {
  const key = shortKey(entry.key);
  const gaps = GAPS.filter(
    ({ setting, in: lacking }) => setting === entry.setting && lacking.includes(predecessor),
  );
  const limitations = gaps
    .filter(({ when }) => when?.(settings, entry.raw) ?? true)
    .map(({ ignoredSo, effect = `is ignored, so ${ignoredSo}`, undo }) => ({
      problem: `${key} ${effect}.`,
      undo,
    }));
  const readKey = keyReadBy(predecessor, entry);
  const isKeyMoot = gaps.some(({ ignoredSo }) => ignoredSo) || HARMLESS_UNREAD.includes(entry.setting);
  if (readKey === entry.key || isKeyMoot) return limitations;
  return [
    ...limitations,
    { problem: `${key} is not read under that key.`, undo: `Rename it to ${shortKey(readKey)}.` },
  ];
}

function keyReadBy(predecessor: Predecessor, { setting, key }: RawAnnotation): string {
  const [name] = ANNOTATIONS[setting].names;
  if (predecessor === 'CLB' || predecessor === 'NLB') return keyFor(name, 'aws');
  if (predecessor === 'LBU 1.x')
    return setting === 'subnets' && /subnets$/i.test(key) ? keyFor('subnet-id', 'osc') : key;
  if (setting === 'subnets') return keyFor('subnet-id', 'osc');
  return keyFor(name, setting === 'names' || setting === 'nameLength' ? 'osc' : 'aws');
}
