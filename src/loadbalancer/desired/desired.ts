import { UserError } from '../../base/errors.ts';
import { without } from '../../base/lists.ts';
import type { IpChoice } from '../../cloud/balancing/public-ips.ts';
import { ruleKey } from '../../cloud/compute/rules.ts';
import type { Rule, Scheme, Tags } from '../../cloud/model.ts';
import { type Backends, registeredIdsOf } from './backends.ts';
import { type ClassicShape, desireClassic } from './classic.ts';
import type { Draft } from './draft.ts';
import { admittedRanges, askedRanges, assertRulesFit, desirePorts, EVERYONE, type Port } from './exposure.ts';
import { desireGroups, type Groups, NO_GROUPS } from './groups.ts';
import { desireMappings } from './mappings.ts';
import { desireNetwork, type NetworkShape } from './network.ts';
import { markedRules, needsFromClients } from './network-rules.ts';
import { assertHoldsNoUnseenNode } from './node-groups.ts';
import { desirePlaces, type Place } from './placement.ts';
import { probedPort } from './probe.ts';
import { desirePublicIp } from './public-ip.ts';
import { listenerRules, mtuRules, type Needs, needsFromGroup } from './rules.ts';
import { desireScheme, desireSlots, type Slot } from './slots.ts';
import { checkSuppliedGroups } from './supplied-groups.ts';
import { desireUserTags } from './tags.ts';
import { withinTargetQuota } from './target-quota.ts';

export interface DesiredBalancer extends Slot {
  readonly places: readonly Place[];
  readonly publicIp?: IpChoice;
}

/** What the cloud should hold for a Service. */
export interface Desired {
  readonly scheme: Scheme;
  readonly balancers: readonly DesiredBalancer[];
  readonly shape: ClassicShape | NetworkShape;
  readonly backends: Backends;
  readonly groups: Groups;
  /** All the rules of its own group, if it has one. */
  readonly ownRules: readonly Rule[];
  readonly needs: Needs;
  readonly userTags: Tags;
}

/** Throws a UserError for a Service that cannot be served as it is written. */
export function desire(draft: Draft, candidates: Backends): Desired {
  const scheme = desireScheme(draft);
  const ports = desirePorts(draft);
  const shape = draft.flavour === 'NLB' ? desireNetwork(draft, ports, scheme) : desireClassic(draft, ports);
  const isNetwork = shape.kind === 'network';
  const backends = isNetwork
    ? withinTargetQuota(draft, candidates, shape.lanes.length, registeredIdsOf(draft))
    : candidates;
  const balancers = desireSlots(draft).map((slot): DesiredBalancer => {
    const places = desirePlaces(draft, slot, scheme, backends.instances);
    return isNetwork
      ? { ...slot, places: desireMappings(draft, slot, scheme, places) }
      : { ...slot, places, publicIp: desirePublicIp(draft, slot, scheme) };
  });

  const asked = askedRanges(draft);
  const ranges = admittedRanges(draft, asked, isNetwork && shape.dualStack);
  assertRulesFit(ports, ranges);
  const sketch = { scheme, balancers, shape, backends };
  const groups = groupsFor(draft, sketch, asked !== undefined && !asked.includes(EVERYONE));
  checkSuppliedGroups(draft, groups, ports, asked);
  return {
    ...sketch,
    groups,
    ownRules: [...listenerRules(ports, ranges), ...mtuRules(ranges)],
    needs: needsFor(draft, { ...sketch, groups }, ports, ranges),
    userTags: desireUserTags(draft),
  };
}

type Sketch = Pick<Desired, 'scheme' | 'balancers' | 'shape' | 'backends'>;

function groupsFor(
  draft: Draft,
  { scheme, shape, balancers: [first] }: Sketch,
  isRestricted: boolean,
): Groups {
  const { site, options, settings, findings } = draft;
  const named = (['securityGroups', 'extraSecurityGroups'] as const).find((setting) => settings[setting]);
  if (!first?.places.some(({ subnetId }) => subnetId !== undefined)) {
    const restriction =
      scheme === 'internal'
        ? settings.keyOf('internal')
        : isRestricted
          ? 'the source ranges'
          : named && settings.keyOf(named);
    const message = `Outside a Net an LBU is open to everyone: remove ${restriction}, or run the cluster in a Net.`;
    if (restriction && !first?.live) throw new UserError(message, 'SourceRangesNotEnforced');
    if (restriction) findings.problem('SourceRangesNotEnforced', message);
    return NO_GROUPS;
  }
  if (shape.kind === 'classic') return desireGroups(draft, first.name);

  // An NLB has groups from birth or never.
  const needsOne = isRestricted && !shape.showsClients;
  const wantsOne =
    needsOne ||
    named !== undefined ||
    options.sharedBackendGroup ||
    site.config.nlbSecurityGroupMode === 'Managed';
  if (first.live ? first.live.groupIds.length > 0 : wantsOne) return desireGroups(draft, first.name);
  const remedy =
    'An NLB that was made without a security group cannot get one: undo that, or delete the Service and create it again.';
  if (named) findings.problem('ImmutableSetting', `${settings.keyOf(named)} cannot be applied. ${remedy}`);
  if (!needsOne) return NO_GROUPS;
  throw new UserError(
    `With IPv6 or without client IP preservation, only a security group can enforce source ranges. ${remedy}`,
    'SourceRangesNotEnforced',
  );
}

function needsFor(
  draft: Draft,
  desired: Sketch & Pick<Desired, 'groups'>,
  ports: readonly Port[],
  ranges: readonly string[],
): Needs {
  const {
    shape,
    groups,
    backends: { instances },
    balancers: [first],
  } = desired;
  const nodePorts = ports.map(({ nodePort }) => nodePort);
  if (shape.kind === 'network' && first) {
    // The Go controller lets clients into the Nodes' group even behind an NLB that has a group.
    const isByClient =
      groups.attachedIds.length === 0 ||
      (draft.past.adopted && draft.past.holds('by-client', markedRules(draft, first.name).length > 0));
    if (isByClient) return needsFromClients(draft, first, shape, ports, ranges, instances);
  }
  const probePort = shape.kind === 'classic' ? probedPort(shape.healthCheck) : undefined;
  const needs = new Map(needsFromGroup(draft, groups, instances, nodePorts, probePort));
  const { opened } = groups;
  if (!opened) return needs;
  const rules = listenerRules(ports, ranges);
  if (without(rules, opened.rules, ruleKey).length > 0) assertHoldsNoUnseenNode(draft, opened);
  return needs.set(opened.id, rules);
}
