import { formatList } from '../../base/lists.ts';
import type { IpChoice } from '../../cloud/model/resources.ts';
import { CHOSEN_IP } from '../adoption/state-codec.ts';
import { MISSING_RIGHT, remedyIfOff } from '../observe/capabilities.ts';
import type { PlanContext } from '../plan/context.ts';
import { notice, type Planning, problem, quote, refuse } from '../spec/diagnostics.ts';
import { asksForPublicIp } from '../spec/settings.ts';
import type { Step } from '../steps/steps.ts';
import type { ClassicBalancer } from './spec.ts';

// Which of the account's public IPs an LBU has, if not one of Outscale's.

const IP_SETTINGS = ['publicIps', 'ipPool'] as const;

export function* choosePublicIp(context: PlanContext, balancer: ClassicBalancer): Planning<ClassicBalancer> {
  const { service, settings, observed, stored } = context;
  const publicIp = asksForPublicIp(service, settings) ? yield* askedIp(context, balancer) : undefined;
  const address = observed.addresses?.get(balancer.name)?.publicIp;
  // The entry stays for as long as the balancer may have an address that we gave it.
  const mayStillHaveOne =
    address === undefined || !observed.showsAllWrites || (observed.publicIps?.has(address) ?? true);
  if (publicIp || (balancer.live && stored.entries.has(CHOSEN_IP) && mayStillHaveOne))
    yield { store: CHOSEN_IP };
  return { ...balancer, publicIp };
}

function* askedIp(
  { service, settings, observed }: PlanContext,
  { index, live, scheme }: ClassicBalancer,
): Planning<IpChoice | undefined> {
  const { loadBalancerIP } = service.spec;
  const origin = settings.publicIps
    ? settings.keyOf('publicIps')
    : loadBalancerIP
      ? 'spec.loadBalancerIP'
      : settings.keyOf('ipPool');
  const invalid = (cause: string): never => refuse('InvalidPublicIp', `${origin} ${cause}.`, ...IP_SETTINGS);
  if (scheme === 'internal')
    invalid('asks for a public IP, which an internal balancer cannot have: remove it');
  if (loadBalancerIP && (settings.count ?? 1) > 1)
    invalid(`cannot serve several balancers: use ${settings.keyOf('publicIps')} alone`);
  const remedy = remedyIfOff(observed, 'public-ips', 'balancer-addresses');
  if (remedy) {
    // A balancer with another address than the chosen one is neither built nor announced.
    const message = `${origin} cannot be honoured: remove it, or ${remedy}.`;
    yield live ? problem(MISSING_RIGHT, message, ...IP_SETTINGS) : refuse(MISSING_RIGHT, message);
    return undefined;
  }
  if (!observed.publicIps)
    return live ? undefined : invalid("cannot be honoured until the account's public IPs are read");

  const reference = settings.publicIps?.[index] ?? loadBalancerIP;
  if (!reference) return settings.ipPool === undefined ? undefined : { pool: settings.ipPool };
  if (settings.ipPool)
    yield notice('IgnoredSetting', `${origin} wins over ${settings.keyOf('ipPool')}: remove one of them.`);

  const ips = [...observed.publicIps.values()];
  // Real IDs start with eipalloc-, and Outscale's own controller documents ipalloc-.
  const bare = (id: string): string => id.toLowerCase().replace(/^e/, '');
  const free = formatList(ips.filter(({ inUse }) => !inUse).map(({ address }) => address)) || 'none';
  const { address } =
    ips.find((ip) => ip.address === reference || bare(ip.id) === bare(reference)) ??
    invalid(`names ${quote(reference)}, which is no public IP of the account. Free ones: ${free}`);
  if (loadBalancerIP && loadBalancerIP !== address)
    invalid('and spec.loadBalancerIP disagree: remove one of them');
  return { address };
}

/** Moves a live LBU to the address it should have, or back to one of Outscale's. */
export function planPublicIp({ observed, stored }: PlanContext, { name, publicIp }: ClassicBalancer): Step[] {
  const address = observed.addresses?.get(name)?.publicIp;
  if (address === undefined || !observed.publicIps || (!publicIp && !stored.entries.has(CHOSEN_IP)))
    return [];
  const accountsOwn = observed.publicIps.get(address);
  const fits =
    publicIp && ('pool' in publicIp ? accountsOwn?.pool === publicIp.pool : address === publicIp.address);
  if (fits ?? !accountsOwn) return [];
  return [
    {
      role: 'extra',
      action: { kind: 'set-public-ip', name, publicIp },
      disruptive: true,
      settings: IP_SETTINGS,
    },
  ];
}
