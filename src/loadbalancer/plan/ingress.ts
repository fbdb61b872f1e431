import { sortBy } from '../../base/lists.ts';
import type { LoadBalancerIngress } from '../../kube/objects.ts';
import { MISSING_RIGHT, remedyIfOff } from '../observe/capabilities.ts';
import { isPublished } from '../observe/ownership.ts';
import { notice, type Planning } from '../spec/diagnostics.ts';
import { asksForPublicIp } from '../spec/settings.ts';
import type { PlanContext } from './context.ts';

export type Ingress = readonly LoadBalancerIngress[];

/** What the Service's status should show, or undefined while the cloud has not told an address. */
export function* desireIngress({
  service,
  settings,
  serving,
  observed,
}: PlanContext): Planning<Ingress | undefined> {
  const published = service.status.loadBalancer.ingress;
  const { ingressAddress = 'hostname', ingressIpMode: ipMode = 'Proxy' } = settings;
  const [addressKey, modeKey] = [settings.keyOf('ingressAddress'), settings.keyOf('ingressIpMode')];
  if (ingressAddress === 'hostname' && settings.ingressIpMode) {
    yield notice('IgnoredSetting', `${modeKey} has no effect unless ${addressKey} is ip or both.`);
  } else if (ipMode === 'VIP' && (settings.proxyProtocol ?? settings.certificate)) {
    const message = `With VIP, pods reach the Service without the balancer's PROXY header or TLS: set ${modeKey} to Proxy.`;
    yield notice('BalancerBypassed', message);
  }

  const choosesIp = asksForPublicIp(service, settings);
  if (choosesIp && remedyIfOff(observed, 'balancer-addresses', 'public-ips')) return published;
  const remedy = remedyIfOff(observed, 'balancer-addresses');
  if (remedy && ingressAddress !== 'hostname') {
    const message = `The balancer's IP cannot be read, which ${addressKey} needs: ${remedy}.`;
    yield notice(MISSING_RIGHT, message, 'ingressAddress');
    // An IP that was published while it could be read stays.
    if (published.some(({ ip }) => ip !== undefined)) return published;
  }
  const entries = sortBy(serving, ({ name }) => [settings.names?.indexOf(name) ?? 0, name]).map((live) => {
    const hostname = live.dnsName;
    const ip = observed.addresses?.get(live.name)?.[live.scheme === 'internal' ? 'privateIp' : 'publicIp'];
    if (remedy) return { hostname };
    // Until a read shows the IP, nobody can tell whether it is the one that was chosen.
    if (ip === undefined && (ingressAddress !== 'hostname' || choosesIp)) return undefined;
    if (ingressAddress === 'hostname') return { hostname };
    return { ...(ingressAddress === 'both' && { hostname }), ip, ipMode };
  });
  return entries.every((entry) => entry !== undefined) ? entries : undefined;
}

export function isAnnounced({ service, serving, observed }: PlanContext): boolean {
  return serving.some((live) => isPublished(service, live, observed));
}
