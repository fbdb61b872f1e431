import { ALL_PROTOCOLS } from '../../cloud/compute/rules.ts';
import type { Rule, TagChange } from '../../cloud/model.ts';
import type { AnyBalancer } from '../../cloud/network-model.ts';
import { type Draft, openDraft } from '../desired/draft.ts';
import type { Needs } from '../desired/rules.ts';
import type { Inputs } from '../inputs.ts';
import { isManaged } from '../ownership/rules.ts';
import { spellingsOf } from '../settings/spelling.ts';
import { deleteGroup, markGroup, planOpening } from './groups.ts';
import { titleOfBalancer } from './listeners.ts';
import type { Plan } from './plan.ts';
import type { Action, Step } from './steps.ts';
import { missingOwnerTags, tagStep } from './tags.ts';
import { deleteTargetGroup, retagTargetGroup, titleOfTargetGroup } from './target-groups.ts';

/** Plans toward nothing, from what the cloud shows to be ours. No annotation counts. */
export function planRemoval(inputs: Inputs): Plan {
  const { balancers, targetGroups, groups } = inputs.observed.owned;
  const draft = openDraft(inputs, spellingsOf(inputs.service, inputs.site.profile.balancing).written);
  return {
    steps: [
      ...groups.flatMap((group) => markGroup(draft, group)),
      ...targetGroups.flatMap((group) =>
        tagStep(
          'path',
          titleOfTargetGroup(group),
          group.tags,
          { set: missingOwnerTags(draft, group.tags), remove: [] },
          retagTargetGroup(group),
        ),
      ),
      ...planOpening(draft, predecessorsRules(draft)),
      ...balancers.map(deleteBalancer),
      ...targetGroups.map(deleteTargetGroup),
      ...groups.map(deleteGroup),
    ],
    stake: { needs: new Map(), groupIds: [], balancerNames: [] },
    frozen: false,
    problems: [],
    notices: [],
    ingress: [],
  };
}

export function deleteBalancer(balancer: AnyBalancer): Step {
  return {
    role: 'path',
    action:
      balancer.kind === 'classic'
        ? { kind: 'delete-balancer', name: balancer.name }
        : { kind: 'delete-network-balancer', balancer: { name: balancer.name, arn: balancer.arn } },
    change: { resource: titleOfBalancer(balancer), before: balancer.dnsName },
    disruptive: true,
    hint: 'If it has deletion protection, turn that off, or set outrigger.ccm/deletion-policy to retain.',
  };
}

export function retagBalancer(live: AnyBalancer): (change: TagChange) => Action {
  const { name } = live;
  return (change) =>
    live.kind === 'classic'
      ? { kind: 'tag-balancer', name, change }
      : { kind: 'tag-network-balancer', balancer: { name, arn: live.arn }, change };
}

/** A Service may be deleted before we ever served it. These rules are what its predecessor would have revoked. */
function predecessorsRules({ site, observed, serving, past }: Draft): Needs {
  if (!past.adopting || site.config.disableSecurityGroupIngress) return new Map();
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
          site.cluster.owns(group.tags) && !isManaged(site, group) && !attachedIds.includes(group.id),
      )
      .map(({ id, rules }) => [id, rules.filter(isForBalancer)]),
  );
}
