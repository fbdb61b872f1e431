import { without } from '../../base/lists.ts';
import type { AnyBalancer, TargetGroup } from '../../cloud/model/network-balancers.ts';
import type { Rule } from '../../cloud/model/resources.ts';
import { ALL_PROTOCOLS } from '../../cloud/model/rules.ts';
import type { Backends } from '../desired/backends.ts';
import { createPlanContext, type PlanContext } from '../desired/context.ts';
import type { Needs } from '../desired/rules.ts';
import type { Inputs } from '../inputs.ts';
import { keepsBalancer } from '../mode.ts';
import { isManaged } from '../ownership/rules.ts';
import { entriesInStatus, targetGroupEntry } from '../ownership/state-codec.ts';
import { spellingsOf } from '../settings/spelling.ts';
import { planClassicBackends, planTargets } from './backends.ts';
import { deleteGroup } from './groups.ts';
import { planOpening } from './opening.ts';
import { markOwnGroup, markRetained, retentionNotices, wasRetainedEarlier } from './retention.ts';
import type { Plan, RuleClaims, Step } from './steps.ts';
import { canReadTags, planStatusState } from './stored-state.ts';
import { missingOwnerTags, planOwnTags } from './tags.ts';
import { deleteTargetGroup } from './target-groups.ts';

const NOBODY: Backends = { instances: [], undecidedIds: new Set() };

export const NO_CLAIMS: RuleClaims = { needs: new Map(), groupIds: [], balancerNames: [] };

/** Plans toward nothing, from what the cloud shows to be ours. No annotation counts but the deletion policy. */
export function planRemoval(inputs: Inputs): Plan {
  const { cloud, service, observed } = inputs;
  const { balancers, targetGroups, groups } = observed.owned;
  const context = createPlanContext(inputs, spellingsOf(service, cloud.profile.balancing).written);
  const kept = keepsBalancer(service, cloud.profile.balancing)
    ? balancers
    : balancers.filter((live) => wasRetainedEarlier(context, live));
  const keptIds = kept.flatMap((balancer) => [
    ...balancer.groupIds,
    ...(balancer.kind === 'network' ? [balancer.arn] : []),
  ]);
  const isKept = ({ balancerArns }: TargetGroup): boolean =>
    balancerArns.some((arn) => keptIds.includes(arn));
  const names = kept.map(({ name }) => name);
  return {
    steps: [
      ...groups.flatMap((group) => markOwnGroup(context, group, kept)),
      ...markTargetGroups(context),
      ...planOpening(context, predecessorsRules(context)),
      ...kept.flatMap((live) => markRetained(context, live)),
      ...kept.flatMap((live) =>
        live.kind === 'classic' ? planClassicBackends(NOBODY, live.name, live) : [],
      ),
      ...targetGroups
        .filter(isKept)
        .flatMap((group) => planTargets(NOBODY, group, observed.targets.get(group.arn), false)),
      ...without(balancers, kept).map(deleteBalancer),
      ...targetGroups.filter((group) => !isKept(group)).map(deleteTargetGroup),
      ...groups.filter(({ id }) => !keptIds.includes(id)).map(deleteGroup),
    ],
    ruleClaims: { ...NO_CLAIMS, balancerNames: names },
    backendsOnly: false,
    problems: [],
    notices: retentionNotices(context, kept),
    ingress: [],
  };
}

function markTargetGroups(context: PlanContext): Step[] {
  const { service, observed } = context;
  const { targetGroups } = observed.owned;
  if (!canReadTags(context))
    return planStatusState(context, [...entriesInStatus(service), ...targetGroups.map(targetGroupEntry)]);
  return targetGroups.flatMap((group) =>
    planOwnTags(group, { set: missingOwnerTags(context, group.tags), remove: [] }),
  );
}

export function deleteBalancer(balancer: AnyBalancer): Step {
  return {
    role: 'path',
    action:
      balancer.kind === 'classic'
        ? { kind: 'delete-balancer', name: balancer.name }
        : { kind: 'delete-network-balancer', balancer: { name: balancer.name, arn: balancer.arn } },
    disruptive: true,
    hint: 'If it has deletion protection, turn that off, or set outrigger.ccm/deletion-policy to retain.',
  };
}

/** A Service may be deleted before we ever served it. These rules are what its predecessor would have revoked. */
function predecessorsRules({ cloud, observed, serving, stored }: PlanContext): Needs {
  if (!stored.adopting || cloud.config.disableSecurityGroupIngress) return new Map();
  const attachedIds = serving.flatMap(({ groupIds }) => groupIds);
  const ownIds = attachedIds.filter((id) => observed.owned.groups.some((group) => group.id === id));
  const sources = ownIds.length > 0 ? ownIds : attachedIds;
  const nodePorts = serving.flatMap((live) =>
    live.kind === 'classic' ? live.listeners.map(({ backendPort }) => backendPort) : [],
  );
  const isForBalancer = ({ source, protocol, fromPort, toPort }: Rule): boolean =>
    sources.includes(source) &&
    (protocol === ALL_PROTOCOLS || (fromPort === toPort && nodePorts.includes(fromPort)));
  return new Map(
    [...observed.groups.values()]
      .filter(
        (group) =>
          cloud.cluster.owns(group.tags) && !isManaged(cloud, group) && !attachedIds.includes(group.id),
      )
      .map(({ id, rules }) => [id, rules.filter(isForBalancer)]),
  );
}
