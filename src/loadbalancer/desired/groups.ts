import { UserError } from '../../base/errors.ts';
import { mention, ranked, sameMembers, unique, without } from '../../base/lists.ts';
import type { SecurityGroup } from '../../cloud/model.ts';
import { digest } from '../ownership/memory.ts';
import * as names from '../ownership/names.ts';
import { isBackendGroup } from '../ownership/ownership.ts';
import { isManaged } from '../ownership/rules.ts';
import type { Draft } from './draft.ts';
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

export function desireGroups(draft: Draft, balancerName: string): Groups {
  const { site, options, settings, observed, serving, past, findings } = draft;
  const isOwn = (group: SecurityGroup): boolean => observed.owned.groups.includes(group);
  const named = referencedGroups(draft, 'securityGroups');
  if (!named && settings.doubted.has('securityGroups')) {
    throw new UserError(
      `It is unclear which groups guard the balancer: correct the annotation's key to ${settings.keyOf('securityGroups')}.`,
      'InvalidAnnotation',
    );
  }
  const main = named ?? configuredGroup(draft);
  let existing = unique([...(main ?? []), ...(referencedGroups(draft, 'extraSecurityGroups') ?? [])]);
  let own = main && !existing.some(isOwn) ? undefined : ownGroup(draft, balancerName);

  const live = liveGroups(draft).filter((group) => !isBackendGroup(site, group));
  const liveIds = live.map(({ id }) => id).sort();
  const wantedIds = unique([...(own ? [own] : []), ...existing].map(({ id }) => id)).sort();
  const differs = serving.length > 0 && !sameMembers(liveIds, wantedIds);
  if (differs && past.inherits('groups', liveIds, wantedIds, site.profile.balancing.groupsWereFixed)) {
    findings.notice(
      'InheritedSetting',
      `The balancer keeps the groups that it had when it was taken over (${mention(liveIds)}): ` +
        `change ${settings.keyOf('securityGroups')} to replace them.`,
    );
    [existing, own] = [live, live.some(isOwn) ? ownGroup(draft, balancerName) : undefined];
  }

  const supplied = existing.filter((group) => !isOwn(group));
  const backend =
    options.sharedBackendGroup && !site.config.disableSecurityGroupIngress ? backendGroup(draft) : undefined;
  const attached = [...(own ? [own] : []), ...supplied, ...(backend ? [backend] : [])];
  const [first] = named ?? [];
  const opened = !own && first && supplied.includes(first) && mayOpen(draft, first) ? first : undefined;
  return { attachedIds: attached.map(({ id }) => id), own, backend, supplied, opened };
}

/** The groups as they are attached, for a Service whose settings are frozen or no longer matter. */
export function groupsAsAttached(draft: Draft): Groups {
  const live = liveGroups(draft);
  const own = live.find((group) => draft.observed.owned.groups.includes(group));
  const backend = live.find((group) => isBackendGroup(draft.site, group));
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
function mayOpen(draft: Draft, group: SecurityGroup): boolean {
  const { site, observed, past } = draft;
  if (!site.profile.balancing.opensUserGroups || observed.fleet.groupIds.has(group.id)) return false;
  if (group.id === site.config.elbSecurityGroup) return false;
  return (
    site.cluster.owns(group.tags) || past.holds(`o:${digest(group.id)}`, liveGroups(draft).includes(group))
  );
}

function liveGroups({ serving, observed }: Draft): SecurityGroup[] {
  return unique(serving.flatMap(({ groupIds }) => groupIds)).flatMap((id) => observed.groups.get(id) ?? []);
}

function referencedGroups(
  draft: Draft,
  setting: 'securityGroups' | 'extraSecurityGroups',
): SecurityGroup[] | undefined {
  const { site, settings, observed } = draft;
  const key = settings.keyOf(setting);
  return settings[setting]?.map((reference) => {
    const group = resolveGroup(draft, reference, key);
    if (observed.owned.groups.includes(group) || liveGroups(draft).includes(group)) return group;
    // A balancer in one of these groups would get that group's access to the Nodes.
    if (isManaged(site, group) || observed.fleet.groupIds.has(group.id)) {
      throw new UserError(
        `${key} names ${titleOf(group)}, which ${isManaged(site, group) ? 'the controller manages for others' : 'Nodes are in'}: ` +
          'name a group that is made for balancers.',
        'ForbiddenGroup',
      );
    }
    assertHoldsNoUnseenNode(draft, group);
    return group;
  });
}

function configuredGroup(draft: Draft): SecurityGroup[] | undefined {
  const { site, flavour } = draft;
  const reference = site.config.elbSecurityGroup;
  if (!reference || flavour === 'NLB') return undefined;
  return [resolveGroup(draft, reference, "The cloud config's ElbSecurityGroup")];
}

/** A tenant chooses the tags of its balancer's group, and could make anyone's reference ambiguous with them. */
function resolveGroup({ site, observed }: Draft, reference: string, origin: string): SecurityGroup {
  return resolve(reference, observed.groups, 'security group', origin, (group) => !isManaged(site, group));
}

function ownGroup(draft: Draft, balancerName: string): ManagedGroup {
  const { site, options, service, flavour, observed } = draft;
  const attached = liveGroups(draft);
  const usualName =
    flavour === 'NLB'
      ? names.networkGroupName(service, options.clusterName)
      : names.classicGroupName(balancerName);
  const [live] = ranked(observed.owned.groups, (group) => [
    attached.includes(group),
    group.name === usualName,
    group.id,
  ]);
  if (live) return managed(live);

  const isTaken =
    usualName === names.backendGroupName(site) ||
    [...observed.groups.values()].some(({ name }) => name === usualName);
  const name = isTaken ? `${usualName}-${digest(service.metadata.uid)}` : usualName;
  return { id: symbolFor(name), name, description: names.groupDescription(site, balancerName, service) };
}

function backendGroup({ site, observed }: Draft): ManagedGroup {
  const live = [...observed.groups.values()].find((group) => isBackendGroup(site, group));
  if (live) return managed(live);
  const name = names.backendGroupName(site);
  return { id: symbolFor(name), name, description: names.signed(site, names.BACKEND_GROUP_DESCRIPTION) };
}

function managed(live: SecurityGroup): ManagedGroup {
  return { id: live.id, name: live.name, description: live.description, live };
}
