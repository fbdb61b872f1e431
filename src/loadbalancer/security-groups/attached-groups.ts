import { digest } from '../../base/digest.ts';
import { formatList, sameMembers, sortBy, unique, without } from '../../base/lists.ts';
import type { SecurityGroup } from '../../cloud/model/resources.ts';
import { inherit, type Difference } from '../adoption/inherit.ts';
import { wasTrueAtAdoption } from '../adoption/stored-state.ts';
import { MISSING_RIGHT, remedyIfOff } from '../observe/capabilities.ts';
import { attachedGroups } from '../observe/group-proof.ts';
import { BACKEND_GROUP_DESCRIPTION, backendGroupName, groupDescription, signed } from '../observe/names.ts';
import { isBackendGroup } from '../observe/ownership.ts';
import { isManaged } from '../observe/rule-ownership.ts';
import type { Groups, ManagedGroup, PlanContext } from '../plan/context.ts';
import { resolve, titleOf } from '../plan/references.ts';
import type { SettingName } from '../spec/annotations.ts';
import { notice, refuse, type Planning } from '../spec/diagnostics.ts';
import { symbolFor } from '../steps/builders.ts';
import { assertContainsNoUnseenNode } from './node-groups.ts';

// Which security groups a Service's balancers are in.

export const NO_GROUPS: Groups = { attachedIds: [], supplied: [] };
export const GROUP_SETTINGS = ['securityGroups', 'extraSecurityGroups'] as const;

export function* desireGroups(context: PlanContext, balancerName: string): Planning<Groups> {
  const { cloud, options, settings, observed, serving, stored } = context;
  const key = settings.keyOf('securityGroups');
  const isOwn = (group: SecurityGroup): boolean => observed.owned.groups.includes(group);
  const named = referencedGroups(context, 'securityGroups');
  if (!named && settings.invalid.has('securityGroups'))
    refuse(
      'InvalidAnnotation',
      `It is unclear which groups guard the balancer: correct the annotation's key to ${key}.`,
    );
  const main = named ?? configuredGroup(context);
  const asked = unique([...(main ?? []), ...(referencedGroups(context, 'extraSecurityGroups') ?? [])]);
  const wanted = {
    existing: asked,
    own: main && !asked.some(isOwn) ? undefined : ownGroup(context, balancerName),
  };

  const live = liveGroups(context).filter((group) => !isBackendGroup(cloud, group));
  const liveIds = live.map(({ id }) => id).sort();
  const wantedIds = unique([...(wanted.own ? [wanted.own] : []), ...asked].map(({ id }) => id)).sort();
  const difference: Difference<typeof wanted> = {
    field: 'groups',
    observed: liveIds,
    desired: wantedIds,
    isPredecessorsWay: cloud.profile.balancing.groupsWereFixed,
    accept: () => ({ existing: live, own: live.some(isOwn) ? ownGroup(context, balancerName) : undefined }),
    notice: `The balancer keeps the groups that it had when it was taken over (${formatList(liveIds)}): change ${key} to replace them.`,
  };
  const differs = serving.length > 0 && !sameMembers(liveIds, wantedIds);
  const { existing, own } = yield* inherit(stored, wanted, differs ? [difference] : []);

  const supplied = existing.filter((group) => !isOwn(group));
  const backend =
    options.sharedBackendGroup && !cloud.config.disableSecurityGroupIngress
      ? backendGroup(context)
      : undefined;
  const attachedIds = [...(own ? [own] : []), ...supplied, ...(backend ? [backend] : [])].map(({ id }) => id);
  const [first] = named ?? [];
  const opened =
    !own && first && supplied.includes(first) && (yield* mayOpen(context, first)) ? first : undefined;
  return yield* withinRights(context, { attachedIds, own, backend, supplied, opened });
}

/** Without the right to change a balancer's groups, it goes without the new ones. */
function* withinRights(context: PlanContext, wanted: Groups): Planning<Groups> {
  const { cloud, kind, serving, observed } = context;
  const remedy = remedyIfOff(observed, kind.capabilities.groups);
  const liveIds = liveGroups(context).map(({ id }) => id);
  if (!remedy || serving.length === 0 || sameMembers(liveIds, wanted.attachedIds)) return wanted;

  const message = `The balancer keeps its security groups (${formatList(liveIds)}): to change them, ${remedy}.`;
  // A group that cannot be detached may admit more than the Service now asks for.
  const unwanted = liveGroups(context).filter(({ id }) => !wanted.attachedIds.includes(id));
  if (unwanted.some((group) => !isBackendGroup(cloud, group)))
    refuse(MISSING_RIGHT, message, ...GROUP_SETTINGS);
  yield notice(MISSING_RIGHT, message, ...GROUP_SETTINGS);
  const opened = wanted.opened && liveIds.includes(wanted.opened.id) ? wanted.opened : undefined;
  return { ...groupsAsAttached(context), opened };
}

/** The groups as they are attached, for a balancer that stays as it is. */
export function groupsAsAttached(context: PlanContext): Groups {
  const live = liveGroups(context);
  const own = live.find((group) => context.observed.owned.groups.includes(group));
  const backend = live.find((group) => isBackendGroup(context.cloud, group));
  const supplied = live.filter((group) => group !== own && group !== backend);
  return {
    attachedIds: live.map(({ id }) => id),
    own: own && managed(own),
    backend: backend && managed(backend),
    supplied,
  };
}

/** Outscale's current controller opens a user's group, so we do too, where that cannot expose anything else. */
function* mayOpen(context: PlanContext, group: SecurityGroup): Planning<boolean> {
  const { cloud, observed, stored } = context;
  if (!cloud.profile.balancing.opensUserGroups || observed.nodeSet.groupIds.has(group.id)) return false;
  if (group.id === cloud.config.elbSecurityGroup) return false;
  const isAttached = liveGroups(context).includes(group);
  return (
    cloud.cluster.owns(group.tags) || (yield* wasTrueAtAdoption(stored, `o:${digest(group.id)}`, isAttached))
  );
}

function liveGroups({ serving, observed }: PlanContext): SecurityGroup[] {
  return unique(serving.flatMap((live) => attachedGroups(live, observed.groups)));
}

function referencedGroups(
  context: PlanContext,
  setting: (typeof GROUP_SETTINGS)[number],
): SecurityGroup[] | undefined {
  const { cloud, settings, observed } = context;
  const key = settings.keyOf(setting);
  return settings[setting]?.map((reference) => {
    const group = resolveGroup(context, reference, key, [setting]);
    if (observed.owned.groups.includes(group) || liveGroups(context).includes(group)) return group;
    // A balancer in one of these groups would get that group's access to the Nodes.
    if (isManaged(cloud, group) || observed.nodeSet.groupIds.has(group.id)) {
      const cause = isManaged(cloud, group) ? 'the controller manages for others' : 'Nodes are in';
      refuse(
        'ForbiddenGroup',
        `${key} names ${titleOf(group)}, which ${cause}: name a group that is made for balancers.`,
        setting,
      );
    }
    assertContainsNoUnseenNode(context, group);
    return group;
  });
}

function configuredGroup(context: PlanContext): SecurityGroup[] | undefined {
  const reference = context.cloud.config.elbSecurityGroup;
  if (!reference || !context.kind.takesConfiguredGroup) return undefined;
  return [resolveGroup(context, reference, "The cloud config's ElbSecurityGroup", [])];
}

/** A tenant chooses the tags of its balancer's group, and could make anyone's reference ambiguous with them. */
function resolveGroup(
  { cloud, observed }: PlanContext,
  reference: string,
  origin: string,
  settings: SettingName[],
): SecurityGroup {
  return resolve(
    reference,
    observed.groups,
    'security group',
    origin,
    settings,
    (group) => !isManaged(cloud, group),
  );
}

function ownGroup(context: PlanContext, balancerName: string): ManagedGroup {
  const { cloud, service, observed } = context;
  const attached = liveGroups(context);
  const usualName = context.kind.groupName(context, balancerName);
  const [live] = sortBy(observed.owned.groups, (group) => [
    attached.includes(group),
    group.name === usualName,
    group.id,
  ]);
  if (live) return managed(live);

  const taken = [backendGroupName(cloud), ...Array.from(observed.groups.values(), ({ name }) => name)];
  const { uid } = service.metadata;
  const name =
    without([usualName, `${usualName}-${digest(uid)}`], taken)[0] ??
    `${usualName}-${digest(uid, balancerName)}`;
  return { id: symbolFor(name), name, description: groupDescription(cloud, balancerName, service) };
}

function backendGroup({ cloud, observed }: PlanContext): ManagedGroup {
  const live = [...observed.groups.values()].find((group) => isBackendGroup(cloud, group));
  if (live) return managed(live);
  const name = backendGroupName(cloud);
  return { id: symbolFor(name), name, description: signed(cloud, BACKEND_GROUP_DESCRIPTION) };
}

function managed(live: SecurityGroup): ManagedGroup {
  return { id: live.id, name: live.name, description: live.description, live };
}
