import type { NetworkBalancer } from '../../cloud/model/network-balancers.ts';
import { UNREAD_ATTRIBUTES } from '../adoption/state-codec.ts';
import { wasTrueAtAdoption } from '../adoption/stored-state.ts';
import { MISSING_RIGHT, remedyIfOff, stateOf } from '../observe/capabilities.ts';
import { networkGroupName } from '../observe/names.ts';
import type { BalancerKind, PlanContext } from '../plan/context.ts';
import { GROUP_SETTINGS } from '../security-groups/attached-groups.ts';
import { notice, problem, refusal, refuseWith, replaceable, type Planning } from '../spec/diagnostics.ts';
import { recordCertificates } from './certificates.ts';
import { diffNetwork } from './differences.ts';
import { nlbListeners } from './live-listeners.ts';
import { assignAddresses, whyPlacementIsFixed } from './mappings.ts';
import { nlbClientRules, nlbNodeRules, nlbNodeRulesAsIs } from './node-rules.ts';
import { orderTargets, planNetwork } from './plan.ts';
import { buildNetwork, type ListenerSpec, type NetworkSpec } from './spec.ts';
import { withResets } from './target-attributes.ts';
import { isInUse, keptTargetGroups, planTargets } from './target-groups.ts';
import { assertListenersFit, withinTargetQuota } from './target-quota.ts';

const NO_GROUP_LATER = 'An NLB that was made without a security group cannot get one: undo that';

/** AWS's network load balancer. */
export const network: BalancerKind<NetworkSpec, NetworkBalancer> = {
  name: 'network',
  protocols: ['TCP', 'UDP'],
  capabilities: { groups: 'change-nlb-groups', subnets: 'change-nlb-subnets' },
  takesConfiguredGroup: false,
  typeOn: () => 'NLB',
  groupName: ({ service, options }) => networkGroupName(service, options.clusterName),

  listedIn: ({ networkBalancers }) => networkBalancers,
  placesOf: (_, { mappings }) => mappings,
  backendIdsOf: ({ targets }) => [...targets.values()].flat(),
  listenersOf: nlbListeners,
  isFullyRead(observed, live) {
    const { owned, listeners, targets, networkAttributes } = observed;
    const needsAttributes = stateOf(observed, 'target-group-attributes') !== 'off';
    return (
      (!live || listeners.has(live.arn)) &&
      owned.targetGroups.every(
        ({ arn }) => targets.has(arn) && (networkAttributes.has(arn) || !needsAttributes),
      )
    );
  },

  build: buildNetwork,
  diff: diffNetwork,
  *fit(context, spec, backends, live) {
    const { observed, stored } = context;
    assertListenersFit(context, spec.listeners.length);
    if (live?.failure)
      yield problem(
        'ProvisioningFailed',
        `AWS could not set up ${live.name} (${live.failure}): delete it there, and it is made again.`,
      );
    if (live?.impairment)
      yield problem(
        'BalancerImpaired',
        `${live.name} cannot scale (${live.impairment}): check its subnets' free addresses.`,
      );
    if (!observed.owned.targetGroups.every(({ arn }) => observed.networkAttributes.has(arn)))
      yield* wasTrueAtAdoption(stored, UNREAD_ATTRIBUTES, true);
    yield* recordCertificates(context, live?.arn);
    const listeners: ListenerSpec[] = [];
    for (const each of spec.listeners)
      listeners.push({
        ...each,
        targetAttributes: yield* withResets(context, each.targetAttributes, each.targetProtocol),
      });
    return {
      spec: { ...spec, listeners, dualStack: yield* allowedDualStack(context, spec.dualStack, live) },
      backends: yield* withinTargetQuota(context, backends, spec.listeners.length),
    };
  },
  needsReplacement(context, balancer, live) {
    const { settings } = context;
    const setting = live.groupIds.length === 0 ? GROUP_SETTINGS.find((name) => settings[name]) : undefined;
    const groups =
      setting &&
      ({
        field: 'groups',
        setting,
        message: `${settings.keyOf(setting)} cannot be applied. ${NO_GROUP_LATER}`,
      } as const);
    return [...whyPlacementIsFixed(context, balancer, live), ...(groups ? [groups] : [])];
  },
  chooseAddresses: assignAddresses,
  hasGroups({ cloud, options, settings, observed }, { spec, live }, isRestricted) {
    // The Nodes' rules can tell clients apart only if the Nodes see each client's own address.
    const needsOne = isRestricted && (spec.dualStack || !spec.preservesClientIps);
    const isAsked =
      GROUP_SETTINGS.some((name) => settings[name]) || cloud.config.nlbSecurityGroupMode === 'Managed';
    // Two NLBs without groups would share the Nodes' rules, and each would admit the other's clients.
    const followsNlb = observed.owned.otherGeneration?.some(({ kind }) => kind === 'network') ?? false;
    if (!live) return needsOne || isAsked || followsNlb || options.sharedBackendGroup;
    if (!needsOne || live.groupIds.length > 0) return live.groupIds.length > 0;
    const message = `With IPv6 or without client IP preservation, only a security group can enforce source ranges. ${NO_GROUP_LATER}`;
    return refuseWith(
      replaceable(
        refusal(
          'SourceRangesNotEnforced',
          message,
          spec.dualStack ? 'ipAddressType' : 'targetGroupAttributes',
        ),
      ),
    );
  },
  nodeRules: nlbNodeRules,
  nodeRulesAsIs: nlbNodeRulesAsIs,
  clientRules: nlbClientRules,
  partsOf: keptTargetGroups,

  plan: planNetwork,
  *planBackends(context, live, candidates) {
    const { observed } = context;
    const inUse = observed.owned.targetGroups.filter((group) => isInUse(observed, live, group));
    const backends = yield* withinTargetQuota(context, candidates, Math.max(1, inUse.length));
    const changes = [];
    for (const group of inUse.filter(({ arn }) => observed.targets.has(arn)))
      changes.push(yield* planTargets(observed, group, backends, false));
    return orderTargets(backends, changes);
  },
};

function* allowedDualStack(
  { observed, settings }: PlanContext,
  wanted: boolean,
  live?: NetworkBalancer,
): Planning<boolean> {
  // A dual-stack Service is served over IPv4, unless its annotation insists.
  const mayDoWithout = !live?.dualStack && !settings.ipAddressType;
  if (wanted && mayDoWithout && ![...observed.subnets.values()].some(({ hasIpv6 }) => hasIpv6)) {
    yield notice('NoIpv6Subnet', 'The NLB is IPv4 only, as no subnet has an IPv6 range: give them one.');
    return false;
  }
  const remedy = remedyIfOff(observed, 'change-nlb-ip-families');
  if (!live || !remedy || live.dualStack === wanted) return wanted;
  const message = `The NLB stays ${live.dualStack ? 'dual-stack' : 'IPv4 only'}: to change its IP families, ${remedy}.`;
  // Staying dual-stack admits clients that the Service no longer asks for.
  yield (live.dualStack ? problem : notice)(MISSING_RIGHT, message, 'ipAddressType');
  return live.dualStack;
}
