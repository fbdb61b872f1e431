import { UserError } from '../../base/errors.ts';
import { formatList, sortBy, unique } from '../../base/lists.ts';
import type { AnyBalancer } from '../../cloud/model/network-balancers.ts';
import type { Scheme } from '../../cloud/model/resources.ts';
import { MISSING_RIGHT, remedyIfOff } from '../capabilities.ts';
import { PROVISIONING } from '../diagnostics.ts';
import type { Inputs } from '../inputs.ts';
import { ownerOfBalancer } from '../ownership/group-proof.ts';
import { cutName, defaultNames, derivedNames, MAX_NAME_LENGTH } from '../ownership/names.ts';
import { isKnownToUs, isPublished, SERVICE_TAG } from '../ownership/ownership.ts';
import { fallbackEntries, StoredState } from '../ownership/stored-state.ts';
import type { SettingName } from '../settings/annotations.ts';
import type { PlanContext } from './context.ts';

// What cannot change once a balancer exists: its name, its scheme, and how many the Service has.

/** Stored while the balancer has the default name in place of the chosen one. */
const DEFAULT_NAME = 'default-name';
const RECREATE = 'or delete the Service and create it again';

/** One of a Service's balancers, whether or not it exists yet. */
export interface BalancerIdentity {
  readonly index: number;
  readonly name: string;
  readonly live?: AnyBalancer;
}

/** Of the balancers tagged for a Service, those that serve it. An earlier Service may have left others. */
export function findServing({ cloud, service, observed }: Inputs): AnyBalancer[] {
  const derived = derivedNames(service, cloud.profile.balancing);
  const merits = (balancer: AnyBalancer): boolean[] => [
    isPublished(service, balancer, observed),
    derived.includes(balancer.name),
    isKnownToUs(balancer),
  ];
  const all = sortBy(observed.owned.balancers, (balancer) => [...merits(balancer), balancer.name]);
  const current = all.filter((balancer) => merits(balancer).includes(true));
  const count =
    new StoredState(all.slice(0, 1), fallbackEntries(service, observed.owned)).count ??
    Math.max(1, current.length);
  const most = cloud.profile.balancing.subnetsPerBalancer === 'one' ? count : 1;
  return (current.length > 0 ? current : all).slice(0, most);
}

export function desireIdentities(context: PlanContext): BalancerIdentity[] {
  const { settings, serving, stored, diagnostics } = context;
  if (settings.adopt !== undefined && !serving.some(({ name }) => name === settings.adopt)) {
    const remedy =
      remedyIfOff(context.observed, 'read-balancer-tags') ??
      remedyIfOff(context.observed, 'change-balancer-tags');
    const message =
      `outrigger.ccm/adopt names ${settings.adopt}, which is not free to adopt: it must have been retained in this ` +
      'namespace, and the Service must have no balancer yet. Correct or remove the annotation.' +
      (remedy ? ` To adopt one that has no security group of its own, ${remedy}.` : '');
    if (serving.length === 0) throw new UserError(message, 'NotAdoptable');
    diagnostics.problem('NotAdoptable', message);
  }
  const chosen = chosenNames(context);
  const names = wantedNames(context, chosen);
  const count = stored.count ?? (serving.length || names.length);
  const renamed = serving.filter(({ name }) => !names.includes(name));
  stored.keepCount(count);

  const asTheyAre = (cause: string, setting: SettingName): BalancerIdentity[] => {
    diagnostics.problem('ImmutableSetting', `${cause}: restore ${settings.keyOf(setting)}, ${RECREATE}.`);
    return sortBy(serving, ({ name }) => [name]).map((live, index) => ({ index, name: live.name, live }));
  };
  if (count !== names.length)
    return asTheyAre(`The number of balancers is ${count} and cannot change`, 'count');
  if (renamed.length > 0 && (chosen ?? settings.nameLength)) {
    const cause = `A balancer cannot be renamed from ${formatList(renamed.map(({ name }) => name))}`;
    return asTheyAre(cause, settings.names ? 'names' : 'nameLength');
  }

  // A Service that was restored from a backup has a new UID, and keeps its balancers under their old names.
  const spares = sortBy(renamed, ({ name }) => [name]);
  return names.map((name, index) => {
    const live = serving.find((balancer) => balancer.name === name) ?? spares.shift();
    if (!live) assertFree(context, name);
    return { index, name: live?.name ?? name, live };
  });
}

export function desireScheme({ settings, serving, diagnostics }: PlanContext): Scheme {
  const { internal, scheme, invalid } = settings;
  const live = serving[0]?.scheme;
  if (
    internal === 'doubtful' ||
    (!internal && !scheme && (invalid.has('internal') || invalid.has('scheme')))
  ) {
    const remedy = `write ${settings.keyOf('internal')} as "true" for internal, or exactly "false" for public.`;
    if (!live)
      throw new UserError(`It is unclear whether the balancer may be public: ${remedy}`, 'UnclearScheme');
    diagnostics.notice(
      'UnclearScheme',
      `The balancer stays ${live}, but the annotations leave that in doubt: ${remedy}`,
    );
    return live;
  }
  if (internal && scheme && internal !== scheme) {
    const keys = `${settings.keyOf('internal')} and ${settings.keyOf('scheme')}`;
    throw new UserError(`${keys} disagree: remove one of them.`, 'InvalidAnnotation');
  }

  const wanted = internal ?? scheme ?? 'internet-facing';
  if (live === undefined || live === wanted) return wanted;
  const key = settings.keyOf(scheme ? 'scheme' : 'internal');
  const message = `The balancer is ${live} and cannot become ${wanted}: restore ${key}, ${RECREATE}.`;
  // Other edits were made in the belief that the balancer would be private.
  if (wanted === 'internal') throw new UserError(message, 'ImmutableSetting');
  diagnostics.problem('ImmutableSetting', message);
  return live;
}

/** Checks a list that must have one item for each balancer. */
export function oneForEach<T>(
  { settings }: PlanContext,
  setting: SettingName,
  items: readonly T[] | undefined,
): readonly T[] | undefined {
  const { count = 1 } = settings;
  if (items === undefined || items.length === count) return items;
  throw new UserError(
    `${settings.keyOf(setting)} lists ${items.length}, but the number of balancers is ${count}: list one for each.`,
    'InvalidAnnotation',
  );
}

/**
 * Where a repeated create is answered with the balancer that has the name, only its tags can tell whether it is
 * someone else's. Without the right to read them the default name is used, and it then stays for good.
 */
function chosenNames({
  cloud,
  settings,
  observed,
  serving,
  stored,
  diagnostics,
}: PlanContext): readonly string[] | undefined {
  if (!settings.names || !cloud.profile.balancing.acceptsRepeatedCreate) return settings.names;
  const remedy = remedyIfOff(observed, 'read-balancer-tags');
  if (!stored.has(DEFAULT_NAME) && (remedy === undefined || serving.length > 0)) return settings.names;
  stored.keep(DEFAULT_NAME);
  diagnostics.notice(
    MISSING_RIGHT,
    `The balancer has the default name, because ${settings.keyOf('names')} needs the right to read tags: remove it, ` +
      `or ${remedy ? `${remedy} and ` : ''}create the Service again.`,
  );
  return undefined;
}

function wantedNames(context: PlanContext, chosen: readonly string[] | undefined): string[] {
  const { cloud, service, settings } = context;
  const { count = 1, nameLength = MAX_NAME_LENGTH } = settings;
  const whole = oneForEach(context, 'names', chosen) ?? defaultNames(service, cloud.profile.balancing, count);
  const names = whole.map((name) => cutName(name, nameLength));
  if (unique(names).length === count && !names.includes('')) return names;
  throw new UserError(
    `Once cut to length, the names are empty or alike (${formatList(names)}): change ${settings.keyOf('names')}.`,
    'InvalidAnnotation',
  );
}

function assertFree({ cloud, settings, balancerType, observed }: PlanContext, name: string): void {
  const other = (balancerType === 'NLB' ? observed.networkBalancers : observed.balancers).get(name);
  if (!other) return;
  if (other.kind === 'classic' && other.isDeleting)
    throw new UserError(
      `The name ${name} is taken until the cloud has finished deleting its balancer.`,
      PROVISIONING,
    );
  const owner = ownerOfBalancer(cloud, other, observed.groups);
  const [clusterTag = ''] = cloud.cluster.ownerTags().keys();
  const remedy = remedyIfOff(observed, 'read-balancer-tags');
  const proof = `give it the tags ${clusterTag} and ${SERVICE_TAG}${remedy ? `, and ${remedy}` : ''}`;
  throw new UserError(
    `The name ${name} is taken by a balancer that ${owner ? `serves ${owner}` : "is not known to be this Service's"}: ` +
      `choose another in ${settings.keyOf('names')}${owner ? '' : `, or, if it is this Service's, ${proof}`}.`,
    'NameTaken',
  );
}
