import { ranked } from '../../base/lists.ts';
import type { LoadBalancerIngress } from '../../kube/objects.ts';
import { isPublished } from '../ownership/ownership.ts';
import type { Draft } from './draft.ts';
import { asksForPublicIp } from './public-ip.ts';

/** What the Service's status should show, or undefined while the cloud has not told an address. */
export function ingressOf(draft: Draft, isFrozen: boolean): readonly LoadBalancerIngress[] | undefined {
  const { service, settings, serving, observed, findings } = draft;
  const published = service.status.loadBalancer.ingress;
  if (isFrozen) return isAnnounced(draft) || observed.failures.length > 0 ? published : [];

  const { ingressAddress = 'hostname', ingressIpMode: ipMode = 'Proxy' } = settings;
  if (ingressAddress === 'hostname' && settings.ingressIpMode) {
    const needed = `${settings.keyOf('ingressAddress')} is ip or both`;
    findings.notice('IgnoredSetting', `${settings.keyOf('ingressIpMode')} has no effect unless ${needed}.`);
  } else if (ipMode === 'VIP' && (settings.proxyProtocol ?? settings.certificate)) {
    findings.notice(
      'BalancerBypassed',
      `With VIP, pods reach the Service without the balancer's PROXY header or TLS: set ${settings.keyOf('ingressIpMode')} to Proxy.`,
    );
  }

  const choosesIp = asksForPublicIp(service, settings);
  const entries = ranked(serving, ({ name }) => [settings.names?.indexOf(name) ?? 0, name]).map((live) => {
    const hostname = live.dnsName;
    const ip = observed.addresses?.get(live.name)?.[live.scheme === 'internal' ? 'privateIp' : 'publicIp'];
    // Until a read shows the IP, nobody can tell whether it is the one that was chosen.
    if (ip === undefined && (ingressAddress !== 'hostname' || choosesIp)) return undefined;
    if (ingressAddress === 'hostname') return { hostname };
    return { ...(ingressAddress === 'both' && { hostname }), ip, ipMode };
  });
  return entries.every((entry) => entry !== undefined) ? entries : undefined;
}

export function isAnnounced({ service, serving, observed }: Draft): boolean {
  return serving.some((live) => isPublished(service, live, observed));
}
