import { UserError } from '../../base/errors.ts';
import { mention } from '../../base/lists.ts';
import type { IpChoice } from '../../cloud/balancing/public-ips.ts';
import type { Scheme } from '../../cloud/model.ts';
import type { Service } from '../../kube/objects.ts';
import { quote } from '../findings.ts';
import type { Settings } from '../settings/settings.ts';
import type { Draft } from './draft.ts';
import { oneForEach, type Slot } from './slots.ts';

/** In a balancer's memory while it may have an address that we gave it. */
export const CHOSEN_IP = 'ip';

export function asksForPublicIp(service: Service, settings: Settings): boolean {
  return Boolean(service.spec.loadBalancerIP ?? settings.publicIps ?? settings.ipPool);
}

export function desirePublicIp(draft: Draft, slot: Slot, scheme: Scheme): IpChoice | undefined {
  const { service, settings, observed, findings } = draft;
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
  if (!observed.publicIps)
    return slot.live ? undefined : refuse("cannot be honoured until the account's public IPs are read");

  const reference = oneForEach(draft, 'publicIps', settings.publicIps)?.[slot.index] ?? loadBalancerIP;
  if (!reference) return settings.ipPool === undefined ? undefined : { pool: settings.ipPool };
  if (settings.ipPool)
    findings.notice('IgnoredSetting', `${origin} wins over ${settings.keyOf('ipPool')}: remove one of them.`);

  const ips = [...observed.publicIps.values()];
  // Real IDs start with eipalloc-, and Outscale's own controller documents ipalloc-.
  const bare = (id: string): string => id.toLowerCase().replace(/^e/, '');
  const free = ips.filter(({ inUse }) => !inUse).map(({ address }) => address);
  const { address } =
    ips.find((ip) => ip.address === reference || bare(ip.id) === bare(reference)) ??
    refuse(
      `names ${quote(reference)}, which is no public IP of the account. Free ones: ${mention(free) || 'none'}`,
    );
  if (loadBalancerIP && loadBalancerIP !== address)
    refuse('and spec.loadBalancerIP disagree: remove one of them');
  return { address };
}
