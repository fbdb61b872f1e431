// What keeps a balancer from being replaced, although the Service allows it.

import { formatList } from '../../base/lists.ts';
import { isFromCidr } from '../../cloud/model/rules.ts';
import { remedyIfOff } from '../observe/capabilities.ts';
import { isRetained } from '../observe/group-proof.ts';
import { cutName, MAX_NAME_LENGTH } from '../observe/names.ts';
import type { PlanContext } from '../plan/context.ts';
import { isAnnounced } from '../plan/ingress.ts';
import type { SettingName } from '../spec/annotations.ts';
import { problem, type Diagnostic, type Planning } from '../spec/diagnostics.ts';
import { isKnownType } from '../spec/mode.ts';
import type { Plan } from '../steps/steps.ts';

const REASON = 'CannotReplace';

/** The settings that decide whether a balancer is replaced, and by what. */
const DECIDING_SETTINGS: readonly SettingName[] = [
  'type',
  'internal',
  'scheme',
  'names',
  'nameLength',
  'count',
  'subregions',
  'subnets',
  'securityGroups',
  'extraSecurityGroups',
  'publicIps',
  'elasticIps',
  'privateIps',
  'ipAddressType',
  'replace',
  'replaceOverlap',
  'deletionPolicy',
];

/** The mistakes in the annotations that leave in doubt which balancer is wanted. `diagnostics` come from parsing them. */
export function findDoubts({ settings }: PlanContext, diagnostics: readonly Diagnostic[]): Diagnostic[] {
  const mistakes = diagnostics.filter(({ needsReplacement }) => !needsReplacement);
  const unclear = DECIDING_SETTINGS.find(
    (setting) =>
      settings.invalid.has(setting) ||
      mistakes.some((mistake) => mistake.settings?.includes(setting)) ||
      (setting === 'type' && !isKnownType(settings)) ||
      (setting === 'internal' && settings.internal === 'unclear'),
  );
  const refusals = mistakes.filter(({ severity }) => severity === 'refusal');
  if (!unclear || refusals.length > 0) return refusals;
  return [
    problem(
      REASON,
      `No balancer is replaced while ${settings.keyOf(unclear)} is misspelt or unclear: correct it.`,
      unclear,
    ),
  ];
}

/** `misfits` are what the old balancers cannot take, and `plan` is the successor's. */
export function* findReplacementObstacles(
  old: PlanContext,
  next: PlanContext,
  misfits: readonly Diagnostic[],
  plan: Plan,
): Planning {
  const { settings, observed } = next;
  const specs = plan.steps.flatMap(({ action }) =>
    'spec' in action && 'scheme' in action.spec ? action.spec : [],
  );
  const [from, to] = [old.serving[0]?.scheme, [...next.serving, ...specs][0]?.scheme];

  if (
    from === 'internal' &&
    to === 'internet-facing' &&
    (settings.internal ?? settings.scheme) !== to &&
    !isAnnounced(next)
  ) {
    const message = `The balancer is internal, and its successor would be public: set ${settings.keyOf('internal')} to "false" if that is meant, or else to "true".`;
    yield problem(REASON, message, 'internal');
  }
  const sharedGroup = plan.steps.find(
    ({ action }) =>
      action.kind === 'open' &&
      action.rules.some(isFromCidr) &&
      old.serving.some(({ groupIds }) => groupIds.includes(action.groupId)),
  );
  if (from === 'internet-facing' && to === 'internal' && sharedGroup) {
    const message = `The successor needs more rules in a group that the public balancer is in too: name another in ${settings.keyOf('securityGroups')}.`;
    yield problem(REASON, message, 'securityGroups');
  }
  const held = old.serving.flatMap((live) => [
    observed.addresses?.get(live.name)?.publicIp,
    ...old.kind.placesOf(observed, live).map(({ address }) => address),
  ]);
  const contested = fixedAddressesIn(plan).filter((address) => held.includes(address));
  if (contested.length > 0) {
    const message = `The fixed address ${formatList(contested)} cannot be on both the balancer and its successor: choose another, or delete the Service and create it again.`;
    yield problem(REASON, message);
  }
  const remedy = remedyIfOff(observed, 'read-balancer-tags');
  const chosen = settings.names?.map((name) => cutName(name, settings.nameLength ?? MAX_NAME_LENGTH)) ?? [];
  const isRenamed = misfits.some((misfit) => misfit.settings?.[0] === 'names');
  if (isRenamed && specs.some(({ name }) => !chosen.includes(name))) {
    const message = `A successor cannot have the name in ${settings.keyOf('names')}: restore it${remedy ? `, or ${remedy}` : ''}.`;
    yield problem(REASON, message, 'names');
  }
  if (old.serving.some((live) => live.name === settings.adopt && isRetained(live, observed.groups)))
    yield problem(
      REASON,
      `${settings.adopt} is adopted only as it is: make the Service match it first, or remove outrigger.ccm/adopt.`,
      'adopt',
    );
}

function fixedAddressesIn({ steps }: Plan): string[] {
  return steps.flatMap(({ action }) => {
    if (action.kind === 'create-network-balancer')
      return action.spec.mappings.flatMap(({ address }) => address ?? []);
    return action.kind === 'create-balancer' && action.publicIp && 'address' in action.publicIp
      ? action.publicIp.address
      : [];
  });
}
