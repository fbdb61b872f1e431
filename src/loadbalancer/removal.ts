import { formatList, without } from '../base/lists.ts';
import type { AnyBalancer } from '../cloud/model/network-balancers.ts';
import type { Rule } from '../cloud/model/resources.ts';
import { ALL_PROTOCOLS } from '../cloud/model/rules.ts';
import { isIn, readRecord } from './adoption/replacement-record.ts';
import { rawEntriesInStatus, targetGroupEntry } from './adoption/state-codec.ts';
import { storedStateOf } from './adoption/stored-state.ts';
import { kindOf } from './kinds.ts';
import { isAttachedTo } from './observe/find-owned.ts';
import { isRetained, isRetainedAsReplaced, whyMayBeRetained } from './observe/group-proof.ts';
import { isPublished } from './observe/ownership.ts';
import { isManaged } from './observe/rule-ownership.ts';
import { NO_BACKENDS } from './plan/backends.ts';
import type { PlanContext } from './plan/context.ts';
import { markOwnGroup, markRetained, reportRetention, wasRetainedEarlier } from './plan/retention.ts';
import { canReadTags, planStatusState } from './plan/stored-state.ts';
import { missingOwnerTags } from './plan/tags.ts';
import { planOpening } from './security-groups/opening.ts';
import { notice, type Planning } from './spec/diagnostics.ts';
import { asksToRetain } from './spec/mode.ts';
import { addOwnTags, deleteBalancer, deleteGroup, deleteTargetGroup } from './steps/builders.ts';
import { balancerKey, type Changes, type Needs, NO_CHANGES, NO_CLAIMS, type Step } from './steps/steps.ts';

/**
 * Plans toward nothing, from what the cloud shows to be ours. No annotation counts but the deletion policy. `kept`
 * are retained, and `replaced` are those of them that have a successor.
 */
export function* planRemoval(
  context: PlanContext,
  kept = findKept(context),
  replaced = findReplaced(context, kept),
): Planning<Changes> {
  const { service, observed } = context;
  if (observed.isIncomplete) return NO_CHANGES;
  const { balancers, targetGroups, groups } = observed.owned;

  const emptying: Step[] = [];
  for (const live of kept) emptying.push(...(yield* kindOf(live).planBackends(context, live, NO_BACKENDS)));
  yield* reportRetention(context, kept);
  const steps = [
    // Once its balancer is gone, nothing else would tell that a predecessor's group or target group is the Service's.
    ...groups.flatMap((group) => markOwnGroup(context, group, kept, replaced)),
    ...(canReadTags(context)
      ? targetGroups.flatMap((group) => addOwnTags(group, missingOwnerTags(context, group)))
      : planStatusState(context, [...rawEntriesInStatus(service), ...targetGroups.map(targetGroupEntry)])),
    ...planOpening(context, predecessorsRules(context)),
    ...kept.flatMap((live) => markRetained(context, live, replaced.includes(live))),
    ...emptying,
    ...without(balancers, kept).map(deleteBalancer),
    ...targetGroups.filter((group) => !isAttachedTo(kept, group)).map(deleteTargetGroup),
    ...groups.filter(({ id }) => !kept.some(({ groupIds }) => groupIds.includes(id))).map(deleteGroup),
  ];
  const ruleClaims = { ...NO_CLAIMS, balancerKeys: balancers.map(balancerKey) };
  return { steps, ruleClaims, retains: kept.length > 0, backendsOnly: false, ingress: [] };
}

/** The balancers that a removal retains. A successor that was never published has no address worth keeping. */
export function findKept(context: PlanContext): AnyBalancer[] {
  const { cloud, service, observed } = context;
  const record = readRecord(service);
  const isUnknownToClients = (live: AnyBalancer): boolean =>
    record !== undefined && isIn(record.next, live) && !record.next.wasPublished && record.leaving !== 'old';
  const retains = asksToRetain(service, cloud.profile.balancing);
  return observed.owned.balancers.filter(
    (live) => !isUnknownToClients(live) && (retains || wasRetainedEarlier(context, live)),
  );
}

function findReplaced({ service }: PlanContext, kept: readonly AnyBalancer[]): AnyBalancer[] {
  const record = readRecord(service);
  const hasBoth =
    record && kept.some((live) => isIn(record.next, live)) && kept.some((live) => isIn(record.old, live));
  return hasBoth ? kept.filter((live) => isIn(record[record.leaving ?? 'old'], live)) : [];
}

/** A second balancer of our own making comes from a crash and was never announced. Any other is only reported. */
export function* planSurplus({ cloud, service, observed, serving, stored }: PlanContext): Planning<Step[]> {
  const surplus = without(observed.owned.balancers, serving).filter(
    (live) => !isRetainedAsReplaced(live, observed.groups),
  );
  const isLeftByCrash = (balancer: AnyBalancer): boolean =>
    !(balancer.tagsUnknown ? stored : storedStateOf([balancer])).adopted &&
    !isRetained(balancer, observed.groups) &&
    (balancer.tagsUnknown
      ? !asksToRetain(service, cloud.profile.balancing)
      : whyMayBeRetained(cloud, balancer, observed.groups) === undefined) &&
    !isPublished(service, balancer, observed) &&
    serving.some((live) => isPublished(service, live, observed));
  const kept = formatList(surplus.filter((balancer) => !isLeftByCrash(balancer)).map(({ name }) => name));
  if (kept) {
    const message = `${kept} is tagged for this Service too, but does not serve it: delete it if it is unused, or it goes when the Service does.`;
    yield notice('SurplusLoadBalancer', message);
  }
  return surplus.filter(isLeftByCrash).map(deleteBalancer);
}

/** A Service may be deleted before we ever served it. These rules are what its predecessor would have revoked. */
function predecessorsRules({ cloud, observed, serving, stored }: PlanContext): Needs {
  if (!stored.adopting || cloud.config.disableSecurityGroupIngress) return new Map();
  const attachedIds = serving.flatMap(({ groupIds }) => groupIds);
  const ownIds = attachedIds.filter((id) => observed.owned.groups.some((group) => group.id === id));
  const sources = ownIds.length > 0 ? ownIds : attachedIds;
  const nodePorts = serving
    .flatMap((live) => ('listeners' in live ? live.listeners : []))
    .map(({ backendPort }) => backendPort);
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
