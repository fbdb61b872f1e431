import { UserError } from '../../base/errors.ts';
import { formatList, without } from '../../base/lists.ts';
import type { Mapping } from '../../cloud/model/network-balancers.ts';
import type { Scheme } from '../../cloud/model/resources.ts';
import type { PlanContext } from './context.ts';
import type { BalancerIdentity } from './identities.ts';
import type { SubnetMapping } from './placement.ts';

/** Gives an NLB's places their addresses. A zone keeps its subnet and its address for as long as it is in use. */
export function desireMappings(
  context: PlanContext,
  { live }: BalancerIdentity,
  scheme: Scheme,
  places: readonly SubnetMapping[],
): readonly Mapping[] {
  const { settings, stored, diagnostics } = context;
  const [setting, misfit] =
    scheme === 'internal' ? (['privateIps', 'elasticIps'] as const) : (['elasticIps', 'privateIps'] as const);
  const key = settings.keyOf(setting);
  if (settings[misfit]) {
    throw new UserError(
      `${settings.keyOf(misfit)} is not for an ${scheme} balancer: remove it, or use ${key}.`,
      'InvalidAnnotation',
    );
  }
  const addresses = settings[setting];
  const present = live?.kind === 'network' ? live.mappings : [];
  const asItIs = (cause: string, remedy: string): readonly Mapping[] => {
    diagnostics.problem(
      'ImmutableSetting',
      `An NLB cannot change its ${cause} within a zone: restore ${remedy}, or delete the Service and create it again.`,
    );
    return present;
  };

  const kept = present.filter(({ zone }) => places.some((place) => place.zone === zone));
  if (kept.some(({ subnetId }) => !places.some((place) => place.subnetId === subnetId)))
    return asItIs('subnet', settings.keyOf('subnets'));
  const inUse = kept.map(({ address }) => address);
  const isChanged = inUse.some((address) =>
    addresses ? !addresses.includes(address ?? '') : address !== undefined,
  );
  if (isChanged && !stored.inherits('addresses', inUse, addresses ?? null, !addresses))
    return asItIs('address', key);

  let joining = places.filter(({ zone }) => !kept.some((mapping) => mapping.zone === zone));
  const spare = without(
    addresses ?? [],
    inUse.flatMap((address) => address ?? []),
  );
  if (addresses && live && !settings.subnets && spare.length < joining.length) {
    const zones = formatList(joining.map(({ zone }) => zone));
    diagnostics.notice(
      'NodesUnreachable',
      `The balancer cannot reach Nodes in ${zones} until ${key} has an address for each.`,
    );
    joining = [];
  } else if (addresses && spare.length !== joining.length) {
    throw new UserError(
      `${key} lists ${addresses.length}, but the balancer is in ${formatList(places.map(({ zone }) => zone))}: list one for ` +
        `each zone in that order, or choose the zones in ${settings.keyOf('subnets')}.`,
      'InvalidAnnotation',
    );
  }
  return [
    ...kept,
    ...joining.map(({ subnetId = '', zone }, index) => ({ subnetId, zone, address: spare[index] })),
  ];
}
