import { UserError } from '../../base/errors.ts';
import { without } from '../../base/lists.ts';
import type { IpChoice, Rule, Scheme, Tags } from '../../cloud/model/resources.ts';
import { ruleKey } from '../../cloud/model/rules.ts';
import { type Backends, registeredIdsOf } from './backends.ts';
import { type ClassicSpec, desireClassic } from './classic.ts';
import type { PlanContext } from './context.ts';
import { admittedRanges, askedRanges, assertRulesFit, desirePorts, EVERYONE, type Port } from './exposure.ts';
import { desireGroups, type Groups, NO_GROUPS } from './groups.ts';
import { type BalancerIdentity, desireIdentities, desireScheme } from './identities.ts';
import { desireMappings } from './mappings.ts';
import { markedRules, needsFromClients } from './network-rules.ts';
import { desireNetwork, type NetworkSpec } from './network.ts';
import { assertHoldsNoUnseenNode } from './node-groups.ts';
import { desirePlaces, type SubnetMapping } from './placement.ts';
import { probedPort } from './probe.ts';
import { desirePublicIp } from './public-ip.ts';
import { listenerRules, mtuRules, type Needs, needsFromGroup } from './rules.ts';
import { checkSuppliedGroups } from './supplied-groups.ts';
import { desireUserTags } from './tags.ts';
import { withinTargetQuota } from './target-quota.ts';

export interface DesiredBalancer extends BalancerIdentity {
  readonly places: readonly SubnetMapping[];
  readonly publicIp?: IpChoice;
}

/** What the cloud should hold for a Service. */
export interface Desired {
  readonly scheme: Scheme;
  readonly balancers: readonly DesiredBalancer[];
  readonly kindSpec: ClassicSpec | NetworkSpec;
  readonly backends: Backends;
  readonly groups: Groups;
  /** All the rules of its own group, if it has one. */
  readonly ownRules: readonly Rule[];
  readonly needs: Needs;
  readonly userTags: Tags;
}

/** Throws a UserError for a Service that cannot be served as it is written. */
export function desire(context: PlanContext, candidates: Backends): Desired {
  const scheme = desireScheme(context);
  const ports = desirePorts(context);
  const kindSpec =
    context.balancerType === 'NLB' ? desireNetwork(context, ports, scheme) : desireClassic(context, ports);
  const isNetwork = kindSpec.kind === 'network';
  const backends = isNetwork
    ? withinTargetQuota(context, candidates, kindSpec.listenerSpecs.length, registeredIdsOf(context))
    : candidates;
  const balancers = desireIdentities(context).map((identity): DesiredBalancer => {
    const places = desirePlaces(context, identity, scheme, backends.instances);
    return isNetwork
      ? { ...identity, places: desireMappings(context, identity, scheme, places) }
      : { ...identity, places, publicIp: desirePublicIp(context, identity, scheme) };
  });

  const asked = askedRanges(context);
  const ranges = admittedRanges(context, asked, isNetwork && kindSpec.dualStack);
  assertRulesFit(ports, ranges);
  const partial = { scheme, balancers, kindSpec, backends };
  const groups = groupsFor(context, partial, asked !== undefined && !asked.includes(EVERYONE));
  checkSuppliedGroups(context, groups, ports, asked);
  return {
    ...partial,
    groups,
    ownRules: [...listenerRules(ports, ranges), ...mtuRules(ranges)],
    needs: needsFor(context, { ...partial, groups }, ports, ranges),
    userTags: desireUserTags(context),
  };
}

type DesiredBalancers = Pick<Desired, 'scheme' | 'balancers' | 'kindSpec' | 'backends'>;

function groupsFor(
  context: PlanContext,
  { scheme, kindSpec, balancers: [first] }: DesiredBalancers,
  isRestricted: boolean,
): Groups {
  const { cloud, options, settings, diagnostics } = context;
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
    if (restriction) diagnostics.problem('SourceRangesNotEnforced', message);
    return NO_GROUPS;
  }
  if (kindSpec.kind === 'classic') return desireGroups(context, first.name);

  // An NLB has groups from birth or never.
  const needsOne = isRestricted && !kindSpec.showsClients;
  const wantsOne =
    needsOne ||
    named !== undefined ||
    options.sharedBackendGroup ||
    cloud.config.nlbSecurityGroupMode === 'Managed';
  if (first.live ? first.live.groupIds.length > 0 : wantsOne) return desireGroups(context, first.name);
  const remedy =
    'An NLB that was made without a security group cannot get one: undo that, or delete the Service and create it again.';
  if (named) diagnostics.problem('ImmutableSetting', `${settings.keyOf(named)} cannot be applied. ${remedy}`);
  if (!needsOne) return NO_GROUPS;
  throw new UserError(
    `With IPv6 or without client IP preservation, only a security group can enforce source ranges. ${remedy}`,
    'SourceRangesNotEnforced',
  );
}

function needsFor(
  context: PlanContext,
  desired: DesiredBalancers & Pick<Desired, 'groups'>,
  ports: readonly Port[],
  ranges: readonly string[],
): Needs {
  const {
    kindSpec,
    groups,
    backends: { instances },
    balancers: [first],
  } = desired;
  const nodePorts = ports.map(({ nodePort }) => nodePort);
  if (kindSpec.kind === 'network' && first) {
    // The Go controller lets clients into the Nodes' group even behind an NLB that has a group.
    const isByClient =
      groups.attachedIds.length === 0 ||
      (context.stored.adopted &&
        context.stored.wasTrueAtAdoption('by-client', markedRules(context, first.name).length > 0));
    if (isByClient) return needsFromClients(context, first, kindSpec, ports, ranges, instances);
  }
  const probePort = kindSpec.kind === 'classic' ? probedPort(kindSpec.healthCheck) : undefined;
  const needs = new Map(needsFromGroup(context, groups, instances, nodePorts, probePort));
  const { opened } = groups;
  if (!opened) return needs;
  const rules = listenerRules(ports, ranges);
  if (without(rules, opened.rules, ruleKey).length > 0) assertHoldsNoUnseenNode(context, opened);
  return needs.set(opened.id, rules);
}
