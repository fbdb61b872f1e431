import type { DesiredBalancer } from '../desired/desired.ts';
import type { Draft } from '../desired/draft.ts';
import { CHOSEN_IP } from '../desired/public-ip.ts';
import { titleOfBalancer } from './listeners.ts';
import type { Step } from './steps.ts';

/** Moves a live LBU to the address it should have, or back to one of Outscale's. */
export function planPublicIp({ observed, past }: Draft, { name, publicIp }: DesiredBalancer): Step[] {
  if (publicIp === undefined && !past.recalls(CHOSEN_IP)) return [];
  const address = observed.addresses?.get(name)?.publicIp;
  const isUnknown = address === undefined || !observed.publicIps;
  const accountsOwn = observed.publicIps?.get(address ?? '');
  if (publicIp !== undefined || isUnknown || accountsOwn) past.keep(CHOSEN_IP);
  if (isUnknown) return [];

  const after = !publicIp
    ? "one of Outscale's"
    : 'pool' in publicIp
      ? `one from the pool ${publicIp.pool}`
      : publicIp.address;
  const fits = !publicIp
    ? !accountsOwn
    : 'pool' in publicIp
      ? accountsOwn?.pool === publicIp.pool
      : address === publicIp.address;
  if (fits) return [];
  const change = { resource: titleOfBalancer({ name }), part: 'public IP', before: address, after };
  return [{ role: 'extra', action: { kind: 'set-public-ip', name, publicIp }, change, disruptive: true }];
}
