import { UserError } from '../../base/errors.ts';
import { formatList } from '../../base/lists.ts';
import type { IpChoice, Scheme } from '../../cloud/model/resources.ts';
import type { Service } from '../../kube/objects.ts';
import { MISSING_RIGHT, remedyIfOff } from '../capabilities.ts';
import { quote } from '../diagnostics.ts';
import type { Settings } from '../settings/settings.ts';
import type { PlanContext } from './context.ts';
import { type BalancerIdentity, oneForEach } from './identities.ts';

/** In a balancer's memory while it may have an address that we gave it. */
export const CHOSEN_IP = 'ip';

export function asksForPublicIp(service: Service, settings: Settings): boolean {
  return Boolean(service.spec.loadBalancerIP ?? settings.publicIps ?? settings.ipPool);
}

export function desirePublicIp(
  context: PlanContext,
  identity: BalancerIdentity,
  scheme: Scheme,
): IpChoice | undefined {
  const { service, settings, observed, diagnostics } = context;
  const { loadBalancerIP } = service.spec;
  if (!asksForPublicIp(service, settings)) return undefined;
  const origin = settings.publicIps
    ? settings.keyOf('publicIps')
    : loadBalancerIP
      ? 'spec.loadBalancerIP'
      : settings.keyOf('ipPool');
  const refuse = (cause: string): never => {
    throw new UserError(`${origin} ${cause}.`, 'InvalidPublicIp');
  };
  if (scheme === 'internal')
    refuse('asks for a public IP, which an internal balancer cannot have: remove it');
  if (loadBalancerIP && (settings.count ?? 1) > 1)
    refuse(`cannot serve several balancers: use ${settings.keyOf('publicIps')} alone`);
  const remedy = remedyIfOff(observed, 'public-ips') ?? remedyIfOff(observed, 'balancer-addresses');
  if (remedy) {
    // A balancer with another address than the chosen one is neither built nor announced.
    const message = `${origin} cannot be honoured: remove it, or ${remedy}.`;
    if (!identity.live) throw new UserError(message, MISSING_RIGHT);
    diagnostics.problem(MISSING_RIGHT, message);
    return undefined;
  }
  if (!observed.publicIps)
    return identity.live ? undefined : refuse("cannot be honoured until the account's public IPs are read");

  const reference = oneForEach(context, 'publicIps', settings.publicIps)?.[identity.index] ?? loadBalancerIP;
  if (!reference) return settings.ipPool === undefined ? undefined : { pool: settings.ipPool };
  if (settings.ipPool)
    diagnostics.notice(
      'IgnoredSetting',
      `${origin} wins over ${settings.keyOf('ipPool')}: remove one of them.`,
    );

  const ips = [...observed.publicIps.values()];
  // Real IDs start with eipalloc-, and Outscale's own controller documents ipalloc-.
  const bare = (id: string): string => id.toLowerCase().replace(/^e/, '');
  const free = ips.filter(({ inUse }) => !inUse).map(({ address }) => address);
  const { address } =
    ips.find((ip) => ip.address === reference || bare(ip.id) === bare(reference)) ??
    refuse(
      `names ${quote(reference)}, which is no public IP of the account. Free ones: ${formatList(free) || 'none'}`,
    );
  if (loadBalancerIP && loadBalancerIP !== address)
    refuse('and spec.loadBalancerIP disagree: remove one of them');
  return { address };
}
