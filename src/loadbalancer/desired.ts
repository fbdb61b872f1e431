import { sortBy, without } from '../base/lists.ts';
import type { Scheme, Tags } from '../cloud/model/resources.ts';
import { ruleKey } from '../cloud/model/rules.ts';
import { inherit } from './adoption/inherit.ts';
import type {
  Backends,
  BalancerIdentity,
  Desired,
  DesiredBalancer,
  Groups,
  KindSpec,
  PlanContext,
  UserTagDiff,
} from './plan/context.ts';
import { desireIdentities, desireNames, desireScheme, type Names } from './plan/identities.ts';
import { desirePlaces, subnetIdsOf } from './plan/placement.ts';
import { desireUserTags, diffUserTags } from './plan/tags.ts';
import { keepServingZones } from './plan/zone-changes.ts';
import { desireGroups, GROUP_SETTINGS, NO_GROUPS } from './security-groups/attached-groups.ts';
import { withoutGuardedPorts } from './security-groups/guarded-ports.ts';
import { assertContainsNoUnseenNode } from './security-groups/node-groups.ts';
import { desireOwnRules, findUnwantedGroups } from './security-groups/own-group.ts';
import { checkSuppliedGroups, listenerRules } from './security-groups/rules.ts';
import { attempt, problem, refuse, replaceable, type Planning } from './spec/diagnostics.ts';
import { desirePorts, type Ports } from './spec/ports.ts';
import { oneForEach } from './spec/settings.ts';
import { admittedRanges, askedRanges, EVERYONE, type AskedRanges } from './spec/source-ranges.ts';

/** What a Service asks for, as far as that can be checked without the cloud. */
interface Request {
  readonly scheme: Scheme;
  readonly ports: Ports;
  readonly spec: KindSpec;
  readonly names: Names;
  readonly asked: AskedRanges;
  readonly userTags: Tags;
}

/** Reports every mistake, and not only the first. Returns undefined if there is one. */
export function* validate(context: PlanContext): Planning<Request | undefined> {
  const { kind } = context;
  const scheme = yield* attempt(desireScheme(context));
  const ports = yield* attempt(desirePorts(context, kind.protocols));
  const spec = ports && (yield* attempt(kind.build(context, ports, scheme ?? 'internet-facing')));
  const names = yield* attempt(desireNames(context));
  const ranges = yield* attempt(checkLists(context));
  const userTags = yield* desireUserTags(context);
  return scheme && ports && spec && names && ranges && { scheme, ports, spec, names, ...ranges, userTags };
}

function* checkLists(context: PlanContext): Planning<{ asked: AskedRanges }> {
  const { cloud, settings } = context;
  if (cloud.profile.balancing.subnetsPerBalancer === 'one')
    for (const setting of ['subnets', 'subregions', 'publicIps'] as const)
      oneForEach(settings, setting, settings[setting]);
  return { asked: yield* askedRanges(context) };
}

/** What the cloud should hold for the Service. Returns undefined if it cannot be served as it is written. */
export function* desire(context: PlanContext, candidates: Backends): Planning<Desired | undefined> {
  const { kind, settings, serving } = context;
  const request = yield* validate(context);
  if (!request) return undefined;
  const { ports, asked, userTags } = request;
  const balancers: DesiredBalancer[] = [];
  for (const identity of yield* desireIdentities(context, request.names))
    balancers.push(yield* desireBalancer(context, request, identity, candidates));
  const [first] = balancers;
  if (!first) return undefined;

  const ranges = yield* admittedRanges(asked, ports, first.spec.dualStack);
  const groups = yield* groupsFor(context, first, asked !== undefined && !asked.includes(EVERYONE));
  yield* checkSuppliedGroups(groups, ports, asked);
  const needs = new Map(
    yield* withoutGuardedPorts(context, yield* kind.nodeRules(context, first, groups, ranges)),
  );
  if (groups.opened) {
    const rules = listenerRules(ports, ranges);
    if (without(rules, groups.opened.rules, ruleKey).length > 0)
      assertContainsNoUnseenNode(context, groups.opened);
    needs.set(groups.opened.id, rules);
  }

  // Retag the balancer named by `adopt` last: after a crash, its old tags are how we find the others.
  const tagged = [
    ...kind.partsOf(context, first),
    ...sortBy(serving, ({ name }) => [name !== settings.adopt]),
  ];
  const tagDiffs: UserTagDiff[] = [];
  for (const resource of [
    ...(groups.own?.live ? [groups.own.live] : []),
    ...tagged.filter(({ tagsUnknown }) => !tagsUnknown),
  ])
    tagDiffs.push(yield* diffUserTags(context, userTags, resource));
  const ownRules = yield* desireOwnRules(context, groups, ports, ranges);
  const unwantedGroups = yield* findUnwantedGroups(context, groups);
  return { balancers, groups, ownRules, unwantedGroups, needs, userTags, tagDiffs };
}

function* desireBalancer(
  context: PlanContext,
  { scheme, spec }: Request,
  identity: BalancerIdentity,
  candidates: Backends,
): Planning<DesiredBalancer> {
  const { kind, observed, stored } = context;
  const { live } = identity;
  const inherited = yield* inherit(stored, spec, live ? kind.diff(context, spec, live) : []);
  const unplaced = { ...identity, scheme, ...(yield* kind.fit(context, inherited, candidates, live)) };
  const wanted = { ...unplaced, places: yield* desirePlaces(context, unplaced) };
  const replacements = live ? kind.needsReplacement(context, wanted, live) : [];
  for (const { message, setting } of replacements)
    yield replaceable(problem('ImmutableSetting', message, setting));
  const staysInPlace = live && replacements.some(({ field }) => field === 'placement');
  const addressed = yield* kind.chooseAddresses(
    context,
    staysInPlace ? { ...wanted, places: kind.placesOf(observed, live) } : wanted,
  );
  return yield* keepServingZones(context, addressed);
}

function* groupsFor(context: PlanContext, first: DesiredBalancer, isRestricted: boolean): Planning<Groups> {
  const { kind, settings } = context;
  if (subnetIdsOf(first.places).length > 0)
    return kind.hasGroups(context, first, isRestricted)
      ? yield* desireGroups(context, first.name)
      : NO_GROUPS;

  const named = GROUP_SETTINGS.find((setting) => settings[setting]);
  const setting = first.scheme === 'internal' ? 'internal' : isRestricted ? 'sourceRanges' : named;
  if (!setting) return NO_GROUPS;
  const restriction = setting === 'sourceRanges' ? 'the source ranges' : settings.keyOf(setting);
  const message = `Outside a Net an LBU is open to everyone: remove ${restriction}, or run the cluster in a Net.`;
  yield (first.live ? problem : refuse)('SourceRangesNotEnforced', message, setting);
  return NO_GROUPS;
}
