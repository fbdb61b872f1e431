import { UserError } from '../../base/errors.ts';
import { formatList, sameMembers, sortBy, unique, without } from '../../base/lists.ts';
import type { SecurityGroup } from '../../cloud/model/resources.ts';
import { MISSING_RIGHT, remedyIfOff } from '../capabilities.ts';
import * as names from '../ownership/names.ts';
import { isBackendGroup } from '../ownership/ownership.ts';
import { isManaged } from '../ownership/rules.ts';
import { digest } from '../ownership/state-codec.ts';
import type { PlanContext } from './context.ts';
import { assertHoldsNoUnseenNode } from './node-groups.ts';
import { resolve, titleOf } from './references.ts';
import { symbolFor } from './symbols.ts';

/** A group that we make. Until it exists, its ID is a symbol. */
export interface ManagedGroup {
  readonly id: string;
  readonly name: string;
  readonly description: string;
  readonly live?: SecurityGroup;
}

/** The security groups of a Service's balancers. */
export interface Groups {
  readonly attachedIds: readonly string[];
  readonly own?: ManagedGroup;
  /** The one that all balancers share, so that the Nodes need one rule. */
  readonly backend?: ManagedGroup;
  /** Those that belong to the user. */
  readonly supplied: readonly SecurityGroup[];
  /** The supplied one in which we open the listeners' ports. */
  readonly opened?: SecurityGroup;
}

export const NO_GROUPS: Groups = { attachedIds: [], supplied: [] };

export function desireGroups(context: PlanContext, balancerName: string): Groups {
  const { cloud, options, settings, observed, serving, stored, diagnostics } = context;
  const isOwn = (group: SecurityGroup): boolean => observed.owned.groups.includes(group);
  const named = referencedGroups(context, 'securityGroups');
  if (!named && settings.invalid.has('securityGroups')) {
    throw new UserError(
      `It is unclear which groups guard the balancer: correct the annotation's key to ${settings.keyOf('securityGroups')}.`,
      'InvalidAnnotation',
    );
  }
  const main = named ?? configuredGroup(context);
  let existing = unique([...(main ?? []), ...(referencedGroups(context, 'extraSecurityGroups') ?? [])]);
  let own = main && !existing.some(isOwn) ? undefined : ownGroup(context, balancerName);

  const live = liveGroups(context).filter((group) => !isBackendGroup(cloud, group));
  const liveIds = live.map(({ id }) => id).sort();
  const wantedIds = unique([...(own ? [own] : []), ...existing].map(({ id }) => id)).sort();
  const differs = serving.length > 0 && !sameMembers(liveIds, wantedIds);
  if (differs && stored.inherits('groups', liveIds, wantedIds, cloud.profile.balancing.groupsWereFixed)) {
    diagnostics.notice(
      'InheritedSetting',
      `The balancer keeps the groups that it had when it was taken over (${formatList(liveIds)}): ` +
        `change ${settings.keyOf('securityGroups')} to replace them.`,
    );
    [existing, own] = [live, live.some(isOwn) ? ownGroup(context, balancerName) : undefined];
  }

  const supplied = existing.filter((group) => !isOwn(group));
  const backend =
    options.sharedBackendGroup && !cloud.config.disableSecurityGroupIngress
      ? backendGroup(context)
      : undefined;
  const attached = [...(own ? [own] : []), ...supplied, ...(backend ? [backend] : [])];
  const [first] = named ?? [];
  const opened = !own && first && supplied.includes(first) && mayOpen(context, first) ? first : undefined;
  return withinRights(context, { attachedIds: attached.map(({ id }) => id), own, backend, supplied, opened });
}

/** Without the right to change a balancer's groups, it goes without the new ones. */
function withinRights(context: PlanContext, wanted: Groups): Groups {
  const { cloud, balancerType, serving, observed, diagnostics } = context;
  const remedy = remedyIfOff(
    observed,
    balancerType === 'NLB' ? 'change-nlb-groups' : 'change-balancer-groups',
  );
  const liveIds = liveGroups(context).map(({ id }) => id);
  if (!remedy || serving.length === 0 || sameMembers(liveIds, wanted.attachedIds)) return wanted;

  const message = `The balancer keeps its security groups (${formatList(liveIds)}): to change them, ${remedy}.`;
  // A group that cannot be detached may admit more than the Service now asks for.
  const unwanted = liveGroups(context).filter(({ id }) => !wanted.attachedIds.includes(id));
  if (unwanted.some((group) => !isBackendGroup(cloud, group))) throw new UserError(message, MISSING_RIGHT);
  diagnostics.notice(MISSING_RIGHT, message);
  const opened = wanted.opened && liveIds.includes(wanted.opened.id) ? wanted.opened : undefined;
  return { ...groupsAsAttached(context), opened };
}

/** The groups as they are attached, for a Service whose settings are frozen or no longer matter. */
export function groupsAsAttached(context: PlanContext): Groups {
  const live = liveGroups(context);
  const own = live.find((group) => context.observed.owned.groups.includes(group));
  const backend = live.find((group) => isBackendGroup(context.cloud, group));
  return {
    attachedIds: live.map(({ id }) => id),
    own: own && managed(own),
    backend: backend && managed(backend),
    supplied: without(
      live,
      [own, backend].flatMap((group) => group ?? []),
    ),
  };
}

/** Outscale's current controller opens a user's group, so we do too, where that cannot expose anything else. */
function mayOpen(context: PlanContext, group: SecurityGroup): boolean {
  const { cloud, observed, stored } = context;
  if (!cloud.profile.balancing.opensUserGroups || observed.nodeSet.groupIds.has(group.id)) return false;
  if (group.id === cloud.config.elbSecurityGroup) return false;
  return (
    cloud.cluster.owns(group.tags) ||
    stored.wasTrueAtAdoption(`o:${digest(group.id)}`, liveGroups(context).includes(group))
  );
}

function liveGroups({ serving, observed }: PlanContext): SecurityGroup[] {
  return unique(serving.flatMap(({ groupIds }) => groupIds)).flatMap((id) => observed.groups.get(id) ?? []);
}

function referencedGroups(
  context: PlanContext,
  setting: 'securityGroups' | 'extraSecurityGroups',
): SecurityGroup[] | undefined {
  const { cloud, settings, observed } = context;
  const key = settings.keyOf(setting);
  return settings[setting]?.map((reference) => {
    const group = resolveGroup(context, reference, key);
    if (observed.owned.groups.includes(group) || liveGroups(context).includes(group)) return group;
    // A balancer in one of these groups would get that group's access to the Nodes.
    if (isManaged(cloud, group) || observed.nodeSet.groupIds.has(group.id)) {
      throw new UserError(
        `${key} names ${titleOf(group)}, which ${isManaged(cloud, group) ? 'the controller manages for others' : 'Nodes are in'}: ` +
          'name a group that is made for balancers.',
        'ForbiddenGroup',
      );
    }
    assertHoldsNoUnseenNode(context, group);
    return group;
  });
}

function configuredGroup(context: PlanContext): SecurityGroup[] | undefined {
  const { cloud, balancerType } = context;
  const reference = cloud.config.elbSecurityGroup;
  if (!reference || balancerType === 'NLB') return undefined;
  return [resolveGroup(context, reference, "The cloud config's ElbSecurityGroup")];
}

/** A tenant chooses the tags of its balancer's group, and could make anyone's reference ambiguous with them. */
function resolveGroup({ cloud, observed }: PlanContext, reference: string, origin: string): SecurityGroup {
  return resolve(reference, observed.groups, 'security group', origin, (group) => !isManaged(cloud, group));
}

function ownGroup(context: PlanContext, balancerName: string): ManagedGroup {
  const { cloud, options, service, balancerType, observed } = context;
  const attached = liveGroups(context);
  const usualName =
    balancerType === 'NLB'
      ? names.networkGroupName(service, options.clusterName)
      : names.classicGroupName(balancerName);
  const [live] = sortBy(observed.owned.groups, (group) => [
    attached.includes(group),
    group.name === usualName,
    group.id,
  ]);
  if (live) return managed(live);

  const isTaken =
    usualName === names.backendGroupName(cloud) ||
    [...observed.groups.values()].some(({ name }) => name === usualName);
  const name = isTaken ? `${usualName}-${digest(service.metadata.uid)}` : usualName;
  return { id: symbolFor(name), name, description: names.groupDescription(cloud, balancerName, service) };
}

function backendGroup({ cloud, observed }: PlanContext): ManagedGroup {
  const live = [...observed.groups.values()].find((group) => isBackendGroup(cloud, group));
  if (live) return managed(live);
  const name = names.backendGroupName(cloud);
  return { id: symbolFor(name), name, description: names.signed(cloud, names.BACKEND_GROUP_DESCRIPTION) };
}

function managed(live: SecurityGroup): ManagedGroup {
  return { id: live.id, name: live.name, description: live.description, live };
}
