import { formatList, sortBy, unique } from '../../base/lists.ts';
import type { AnyBalancer, BalancerRef } from '../../cloud/model/network-balancers.ts';
import type { Scheme } from '../../cloud/model/resources.ts';
import { DEFAULT_NAME, isKnownToUs, PREFIX, replacedEntry } from '../adoption/state-codec.ts';
import { fallbackEntries, storedStateOf } from '../adoption/stored-state.ts';
import { MISSING_RIGHT, remedyIfOff, stateOf } from '../observe/capabilities.ts';
import { isRetainedAsReplaced, ownerOfBalancer } from '../observe/group-proof.ts';
import type { Inputs } from '../observe/inputs.ts';
import { alternateNames, cutName, defaultNames, derivedNames, MAX_NAME_LENGTH } from '../observe/names.ts';
import { isBeingDeleted, isPublished, SERVICE_TAG, siblingsOf } from '../observe/ownership.ts';
import {
  notice,
  problem,
  PROVISIONING,
  refusal,
  refuse,
  refuseWith,
  replaceable,
  type Planning,
} from '../spec/diagnostics.ts';
import { oneForEach, peekSettings } from '../spec/settings.ts';
import type { BalancerIdentity, PlanContext } from './context.ts';

// What cannot change once a balancer exists: its name, its scheme, and how many the Service has.

/** Of the balancers tagged for a Service, those that serve it. An earlier Service may have left others. */
export function findServing({ cloud, service, observed }: Inputs): AnyBalancer[] {
  const derived = derivedNames(service, cloud.profile.balancing);
  const proofs = (balancer: AnyBalancer): boolean[] => [
    isPublished(service, balancer, observed),
    derived.includes(balancer.name),
    isKnownToUs(balancer),
  ];
  const { adopt, names = [], type, internal, scheme } = peekSettings(service, cloud.profile.balancing);
  // A Service that replaced its balancer may have retained both generations.
  const all = sortBy(observed.owned.balancers, (balancer) => [
    isPublished(service, balancer, observed),
    balancer.name === adopt,
    names.includes(balancer.name),
    ...proofs(balancer),
    (balancer.kind === 'network') === (type === 'nlb'),
    balancer.scheme === (internal ?? scheme ?? 'internet-facing'),
    !isRetainedAsReplaced(balancer, observed.groups),
    balancer.name,
  ]);
  const current = all.filter((balancer) => proofs(balancer).includes(true));
  const count =
    storedStateOf(all.slice(0, 1), fallbackEntries(service, observed.owned.groups)).count ??
    Math.max(1, current.length);
  const most = cloud.profile.balancing.subnetsPerBalancer === 'one' ? count : 1;
  return (current.length > 0 ? current : all).slice(0, most);
}

export function* desireIdentities(
  context: PlanContext,
  { names, isChosen }: Names,
): Planning<BalancerIdentity[]> {
  const { settings, serving, stored } = context;
  yield* checkAdoptable(context);
  const count = stored.count ?? (serving.length || names.length);
  const renamed = serving.filter(({ name }) => !names.includes(name));
  yield { store: PREFIX.count + String(count) };

  const isRenamed = renamed.length > 0 && (isChosen || settings.nameLength !== undefined);
  if (count !== names.length || isRenamed) {
    const [cause, setting] =
      count !== names.length
        ? ([`The number of balancers is ${count} and cannot change`, 'count'] as const)
        : ([
            `A balancer cannot be renamed from ${formatList(renamed.map(({ name }) => name))}`,
            isChosen ? 'names' : 'nameLength',
          ] as const);
    const others = setting === 'count' ? (['names'] as const) : (['nameLength'] as const);
    yield replaceable(
      problem('ImmutableSetting', `${cause}: restore ${settings.keyOf(setting)}`, setting, ...others),
    );
    return sortBy(serving, ({ name }) => [name]).map((live, index) => ({ index, name: live.name, live }));
  }

  // A Service that was restored from a backup has a new UID, and keeps its balancers under their old names.
  const spares = sortBy(renamed, ({ name }) => [name]);
  return names.map((name, index) => {
    const live = serving.find((balancer) => balancer.name === name) ?? spares.shift();
    if (!live) assertFree(context, name);
    return { index, name: live?.name ?? name, live };
  });
}

export function* desireScheme({ settings, serving }: PlanContext): Planning<Scheme> {
  const { internal, scheme, invalid } = settings;
  const live = serving[0]?.scheme;
  if (
    internal === 'unclear' ||
    (!internal && !scheme && (invalid.has('internal') || invalid.has('scheme')))
  ) {
    const remedy = `write ${settings.keyOf('internal')} as "true" for internal, or exactly "false" for public.`;
    if (!live) return refuse('UnclearScheme', `It is unclear whether the balancer may be public: ${remedy}`);
    yield notice(
      'UnclearScheme',
      `The balancer stays ${live}, but the annotations leave that in doubt: ${remedy}`,
    );
    return live;
  }
  if (internal && scheme && internal !== scheme) {
    const keys = `${settings.keyOf('internal')} and ${settings.keyOf('scheme')}`;
    refuse('InvalidAnnotation', `${keys} disagree: remove one of them.`, 'internal', 'scheme');
  }

  const wanted = internal ?? scheme ?? 'internet-facing';
  if (live === undefined || live === wanted) return wanted;
  const key = settings.keyOf(scheme ? 'scheme' : 'internal');
  const message = `The balancer is ${live} and cannot become ${wanted}: restore ${key}`;
  // Other edits were made in the belief that the balancer would be private.
  if (wanted === 'internal')
    refuseWith(replaceable(refusal('ImmutableSetting', message, 'internal', 'scheme')));
  yield replaceable(problem('ImmutableSetting', message, 'internal', 'scheme'));
  return live;
}

export interface Names {
  readonly names: readonly string[];
  readonly isChosen: boolean;
}

export function* desireNames(context: PlanContext): Planning<Names> {
  const { cloud, service, settings } = context;
  const { balancing } = cloud.profile;
  const { count = 1, nameLength = MAX_NAME_LENGTH } = settings;
  const chosen = (yield* mayChooseName(context)) ? oneForEach(settings, 'names', settings.names) : undefined;
  const cut = (all: readonly string[]): string[] => all.map((name) => cutName(name, nameLength));
  const names = chosen
    ? cut(chosen)
    : chooseDerived(
        context,
        cut(defaultNames(service, balancing, count)),
        cut(alternateNames(service, balancing, count)),
      );
  if (unique(names).length === count && !names.includes('')) return { names, isChosen: chosen !== undefined };
  const message = `Once cut to length, the names are empty or alike (${formatList(names)}): change ${settings.keyOf('names')}.`;
  return refuse('InvalidAnnotation', message, 'names', 'nameLength');
}

/** A successor takes whichever names the balancers before it do not have. Two kinds can share one if they must. */
function chooseDerived(
  { kind, serving, observed }: PlanContext,
  usual: string[],
  alternate: string[],
): string[] {
  const hasAny = (balancers: readonly BalancerRef[], names: readonly string[]): boolean =>
    balancers.some(({ name }) => names.includes(name));
  if (serving.length > 0) return hasAny(serving, alternate) ? alternate : usual;
  const siblings = siblingsOf(observed.owned);
  const ofSameKind = siblings.filter((sibling) => sibling.kind === kind.name);
  const [best = usual] = sortBy([usual, alternate], (names) => [
    !hasAny(ofSameKind, names),
    !hasAny(siblings, names),
  ]);
  return best;
}

/**
 * Where a repeated create is answered with the balancer that has the name, only its tags can tell whether it is
 * someone else's. Without the right to read them the default name is used, and it then stays for good.
 */
function* mayChooseName({
  cloud,
  service,
  settings,
  observed,
  serving,
  stored,
  balancerType,
}: PlanContext): Planning<boolean> {
  const { balancing } = cloud.profile;
  if (!settings.names || !balancing.acceptsRepeatedCreate) return true;
  if (derivedNames(service, balancing).includes(settings.names.join())) return true;
  if (serving.length === 0 && stateOf(observed, 'read-balancer-tags') === 'unknown')
    refuse(
      PROVISIONING,
      'Waiting for the cloud to show whether tags may be read, which a chosen name needs.',
    );
  const [name = '', ...others] = settings.names;
  // AWS's Go controller never reads the key, so it builds the balancer whatever that holds.
  if (others.length > 0 || (balancerType === 'NLB' && name.startsWith('internal-'))) {
    yield notice(
      'IgnoredSetting',
      `${settings.keyOf('names')} has no effect: write one name, which for an NLB may not start with internal-.`,
      'names',
    );
    return false;
  }
  const remedy = remedyIfOff(observed, 'read-balancer-tags');
  if (!stored.entries.has(DEFAULT_NAME) && (remedy === undefined || serving.length > 0)) return true;
  yield { store: DEFAULT_NAME };
  yield notice(
    MISSING_RIGHT,
    `The balancer has the default name, because ${settings.keyOf('names')} needs the right to read tags: remove the annotation, ` +
      `or ${remedy ? `${remedy} and ` : ''}create the Service again.`,
  );
  return false;
}

function* checkAdoptable({ settings: { adopt }, serving, observed, stored }: PlanContext): Planning {
  if (adopt === undefined || serving.some(({ name }) => name === adopt)) return;
  const replaced = replacedEntry(adopt);
  if (stored.entries.has(replaced) || siblingsOf(observed.owned).some(({ name }) => name === adopt)) {
    yield { store: replaced };
    yield notice(
      'IgnoredSetting',
      `outrigger.ccm/adopt names ${adopt}, which a new balancer replaces: remove the annotation.`,
    );
    return;
  }
  const remedy = remedyIfOff(observed, 'read-balancer-tags', 'change-balancer-tags');
  const message =
    `outrigger.ccm/adopt names ${adopt}, which is not free to adopt: it must have been retained in this ` +
    'namespace, and the Service must have no balancer yet. Correct or remove the annotation.' +
    (remedy ? ` To adopt one that has no security group of its own, ${remedy}.` : '');
  if (serving.length === 0) refuse('NotAdoptable', message);
  yield problem('NotAdoptable', message, 'adopt');
}

function assertFree({ cloud, settings, kind, observed }: PlanContext, name: string): void {
  const isIt = (balancer: BalancerRef): boolean => balancer.kind === kind.name && balancer.name === name;
  const key = settings.keyOf('names');
  if (observed.owned.otherGeneration?.some(isIt))
    refuse(
      'NameTaken',
      `The name ${name} cannot be on both the balancer and its successor: choose another in ${key}, or remove it.`,
    );
  if (observed.owned.replaced?.some(isIt))
    refuse(
      'NameTaken',
      `The name ${name} is taken by a balancer that was replaced and retained: delete that one, or choose another name in ${key}.`,
    );
  const other = kind.listedIn(observed).get(name);
  if (!other) return;
  if (isBeingDeleted(other))
    refuse(PROVISIONING, `The name ${name} is taken until the cloud has finished deleting its balancer.`);
  const owner = ownerOfBalancer(cloud, other, observed.groups);
  const [clusterTag = ''] = cloud.cluster.ownerTags().keys();
  const remedy = remedyIfOff(observed, 'read-balancer-tags');
  const proof = `give it the tags ${clusterTag} and ${SERVICE_TAG}${remedy ? `, and ${remedy}` : ''}`;
  refuse(
    'NameTaken',
    `The name ${name} is taken by a balancer that ${owner ? `serves ${owner}` : "is not known to be this Service's"}: ` +
      `choose another in ${key}${owner ? '' : `, or, if it is this Service's, ${proof}`}.`,
  );
}

/** Whether a create under this name might succeed by returning someone else's balancer. */
export function mayBeTaken({ cloud: { profile }, service }: PlanContext, name: string): boolean {
  return profile.balancing.acceptsRepeatedCreate && !derivedNames(service, profile.balancing).includes(name);
}
