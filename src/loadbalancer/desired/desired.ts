import { UserError } from '../../base/errors.ts';
import type { IpChoice } from '../../cloud/balancing/public-ips.ts';
import type { Rule, Scheme, Tags } from '../../cloud/model.ts';
import type { Backends } from './backends.ts';
import { type ClassicShape, desireClassic, probedPort } from './classic.ts';
import type { Draft } from './draft.ts';
import { admittedRanges, askedRanges, desirePorts, EVERYONE } from './exposure.ts';
import { desireGroups, type Groups, NO_GROUPS } from './groups.ts';
import { desirePlaces, type Place } from './placement.ts';
import { desirePublicIp } from './public-ip.ts';
import { checkSuppliedGroups, listenerRules, mtuRules, type Needs, needsFromGroup } from './rules.ts';
import { desireScheme, desireSlots, type Slot } from './slots.ts';
import { desireUserTags } from './tags.ts';

export interface DesiredBalancer extends Slot {
  readonly places: readonly Place[];
  readonly publicIp?: IpChoice;
}

/** What the cloud should hold for a Service. */
export interface Desired {
  readonly scheme: Scheme;
  readonly balancers: readonly DesiredBalancer[];
  readonly shape: ClassicShape;
  readonly backends: Backends;
  readonly groups: Groups;
  /** All the rules of its own group, if it has one. */
  readonly ownRules: readonly Rule[];
  readonly needs: Needs;
  readonly userTags: Tags;
}

/** Throws a UserError for a Service that cannot be served as it is written. */
export function desire(draft: Draft, backends: Backends): Desired {
  const scheme = desireScheme(draft);
  const ports = desirePorts(draft);
  const shape = desireClassic(draft, ports);
  const balancers = desireSlots(draft).map((slot) => ({
    ...slot,
    places: desirePlaces(draft, slot, scheme, backends.instances),
    publicIp: desirePublicIp(draft, slot, scheme),
  }));

  const asked = askedRanges(draft);
  const ranges = admittedRanges(draft, asked, false);
  const [first] = balancers;
  const isInNetwork = first?.places.some(({ subnetId }) => subnetId !== undefined);
  const groups = first && isInNetwork ? desireGroups(draft, first.name) : unguarded(draft, scheme, ranges);
  checkSuppliedGroups(draft, groups, ports, asked);

  const nodePorts = ports.map(({ nodePort }) => nodePort);
  const needs = new Map(
    needsFromGroup(draft, groups, backends.instances, nodePorts, probedPort(shape.healthCheck)),
  );
  if (groups.opened) needs.set(groups.opened.id, listenerRules(ports, ranges));
  const ownRules = [...listenerRules(ports, ranges), ...mtuRules(ranges)];
  return { scheme, balancers, shape, backends, groups, ownRules, needs, userTags: desireUserTags(draft) };
}

/** Outside a Net an LBU has no group, so it is open to everyone. */
function unguarded(
  { settings, serving, findings }: Draft,
  scheme: Scheme,
  ranges: readonly string[],
): Groups {
  const restriction =
    (scheme === 'internal' && settings.keyOf('internal')) ||
    (settings.securityGroups && settings.keyOf('securityGroups')) ||
    (settings.extraSecurityGroups && settings.keyOf('extraSecurityGroups')) ||
    (!ranges.includes(EVERYONE) && 'the source ranges');
  if (restriction) {
    const message = `Outside a Net an LBU is open to everyone: remove ${restriction}, or run the cluster in a Net.`;
    if (serving.length === 0) throw new UserError(message, 'SourceRangesNotEnforced');
    findings.problem('SourceRangesNotEnforced', message);
  }
  return NO_GROUPS;
}
