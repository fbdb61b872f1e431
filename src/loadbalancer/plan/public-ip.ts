import type { IpChoice, PublicIp } from '../../cloud/model/resources.ts';
import type { PlanContext } from '../desired/context.ts';
import type { DesiredBalancer } from '../desired/desired.ts';
import { CHOSEN_IP } from '../desired/public-ip.ts';
import type { Step } from './steps.ts';

/** Moves a live LBU to the address it should have, or back to one of Outscale's. */
export function planPublicIp({ observed, stored }: PlanContext, { name, publicIp }: DesiredBalancer): Step[] {
  if (publicIp === undefined && !stored.has(CHOSEN_IP)) return [];
  const address = observed.addresses?.get(name)?.publicIp;
  const isUnknown = address === undefined || !observed.publicIps;
  const accountsOwn = observed.publicIps?.get(address ?? '');
  if (publicIp !== undefined || isUnknown || accountsOwn) stored.keep(CHOSEN_IP);
  if (isUnknown) return [];

  if (fits(publicIp, address, accountsOwn)) return [];
  return [{ role: 'extra', action: { kind: 'set-public-ip', name, publicIp }, disruptive: true }];
}

/** `accountsOwn` is the present address, if it is not one of Outscale's. */
function fits(wanted: IpChoice | undefined, address: string, accountsOwn: PublicIp | undefined): boolean {
  if (!wanted) return !accountsOwn;
  return 'pool' in wanted ? accountsOwn?.pool === wanted.pool : address === wanted.address;
}
