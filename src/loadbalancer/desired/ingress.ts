import { sortBy } from '../../base/lists.ts';
import type { LoadBalancerIngress } from '../../kube/objects.ts';
import { MISSING_RIGHT, remedyIfOff } from '../capabilities.ts';
import { isPublished } from '../ownership/ownership.ts';
import type { PlanContext } from './context.ts';
import { asksForPublicIp } from './public-ip.ts';

/** What the Service's status should show, or undefined while the cloud has not told an address. */
export function ingressOf(
  context: PlanContext,
  isBackendsOnly: boolean,
): readonly LoadBalancerIngress[] | undefined {
  const { service, settings, serving, observed, diagnostics } = context;
  const published = service.status.loadBalancer.ingress;
  if (isBackendsOnly) return isAnnounced(context) || observed.failures.length > 0 ? published : [];

  const { ingressAddress = 'hostname', ingressIpMode: ipMode = 'Proxy' } = settings;
  if (ingressAddress === 'hostname' && settings.ingressIpMode) {
    const needed = `${settings.keyOf('ingressAddress')} is ip or both`;
    diagnostics.notice(
      'IgnoredSetting',
      `${settings.keyOf('ingressIpMode')} has no effect unless ${needed}.`,
    );
  } else if (ipMode === 'VIP' && (settings.proxyProtocol ?? settings.certificate)) {
    diagnostics.notice(
      'BalancerBypassed',
      `With VIP, pods reach the Service without the balancer's PROXY header or TLS: set ${settings.keyOf('ingressIpMode')} to Proxy.`,
    );
  }

  const choosesIp = asksForPublicIp(service, settings);
  const remedy = remedyIfOff(observed, 'balancer-addresses');
  if (choosesIp && (remedy ?? remedyIfOff(observed, 'public-ips'))) return published;
  if (remedy && ingressAddress !== 'hostname') {
    const key = settings.keyOf('ingressAddress');
    diagnostics.notice(MISSING_RIGHT, `The balancer's IP cannot be read, which ${key} needs: ${remedy}.`);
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
