import { isIP, isIPv6 } from 'node:net';
import type { Account } from '../account.ts';
import { carriesUdp } from '../network-balancing/lookup.ts';
import type { Mapping, NetworkBalancer, TargetGroup } from '../network-balancing/state.ts';
import { isProvisioning } from '../relations.ts';
import type { Instance } from '../state.ts';
import { Firewall } from './firewall.ts';
import {
  type Backend,
  checkClientRoute,
  type ConnectionAttempt,
  type Path,
  throwUnreachable,
} from './path.ts';
import { instanceBehind, ownAddress, TargetProbe } from './target-probe.ts';

/** A target, and the zone of the balancer that sends to it. */
interface Hop {
  mapping: Mapping;
  instance: Instance;
  port: number;
}

/** The path through a network balancer, or `undefined` when none has that address. */
export function networkPath(account: Account, attempt: ConnectionAttempt): Path | undefined {
  const { state } = account;
  const { host, port, transport } = attempt;
  const balancer = [...state.networkBalancers.values()].find(
    (each) => mappingsForHost(each, host).length > 0,
  );
  if (!balancer) return undefined;
  const { name, groupIds } = balancer;
  if (balancer.failure) throwUnreachable(`The balancer ${name} has failed.`);
  if (isProvisioning(account, balancer)) throwUnreachable(`The balancer ${name} is still provisioning.`);
  const frontends = mappingsForHost(balancer, host);
  const sourceIp = checkClientRouteToZones(account, attempt, balancer, frontends);

  const listener = balancer.listeners.find(
    (each) => each.port === port && (transport === 'udp' ? carriesUdp(each) : each.protocol !== 'UDP'),
  );
  const group = [...state.targetGroups.values()].find(({ arn }) => arn === listener?.targetGroupArn);
  if (!group) throwUnreachable(`The balancer ${name} has no listener on port ${port} for ${transport}.`);
  const firewall = new Firewall(account, state);
  if (
    groupIds.length > 0 &&
    !firewall.admits(groupIds, port, { address: sourceIp, groupIds: [], transport })
  ) {
    throwUnreachable(`No group of the balancer ${name} admits ${sourceIp} to port ${port}.`);
  }

  const keepsClientIp =
    group.attributes['preserve_client_ip.enabled'] === 'true' &&
    `ipv${isIP(sourceIp)}` === group.ipAddressType;
  const backends = chooseHops(account, balancer, group, frontends).map(({ mapping, ...target }): Backend => {
    const { instance } = target;
    const seenIp = keepsClientIp ? sourceIp : ownAddress(mapping, group);
    // A rule that names the balancer's group admits whatever the balancer passes on.
    const blockedReason =
      seenIp === instance.privateIp
        ? 'an instance cannot reach itself while client addresses are preserved'
        : firewall.blockedReason(instance, target.port, { address: seenIp, groupIds, transport }, seenIp);
    if (blockedReason)
      throwUnreachable(`The balancer ${name} sends to ${instance.id}, but ${blockedReason}.`);
    return { ...target, balancerIp: mapping.privateIp, seenIp };
  });
  const proxyVersion = group.attributes['proxy_protocol_v2.enabled'] === 'true' ? 2 : undefined;
  return { balancerName: name, sourceIp, certificateId: listener?.certificateId, proxyVersion, backends };
}

/** The DNS name leads to every zone, and an address to one. */
function mappingsForHost({ dnsName, mappings }: NetworkBalancer, host: string): Mapping[] {
  if (host === dnsName.toLowerCase()) return mappings;
  return mappings.filter(({ publicIp, privateIp, ipv6 }) => [publicIp, privateIp, ipv6].includes(host));
}

function checkClientRouteToZones(
  { state }: Account,
  attempt: ConnectionAttempt,
  balancer: NetworkBalancer,
  frontends: Mapping[],
): string {
  const privateIp = frontends[0]?.privateIp ?? '';
  const sourceIp = checkClientRoute(state, attempt, {
    ...balancer,
    isPrivate: balancer.scheme === 'internal' || attempt.host === privateIp,
    privateIp,
    subnetIds: frontends.map(({ subnetId }) => subnetId),
  });
  if (isIPv6(sourceIp) && balancer.ipAddressType !== 'dualstack')
    throwUnreachable(`The balancer ${balancer.name} has no IPv6 address.`);
  return sourceIp;
}

/** DNS leaves out the zones that have no healthy target. When none has one, the balancer may fail open. */
function chooseHops(
  account: Account,
  balancer: NetworkBalancer,
  group: TargetGroup,
  frontends: Mapping[],
): Hop[] {
  const { state } = account;
  const key = 'load_balancing.cross_zone.enabled';
  const isCrossZone =
    [group, balancer]
      .map(({ attributes }) => attributes[key])
      .find((value) => value === 'true' || value === 'false') === 'true';
  const probe = new TargetProbe(account, state, group);
  const usable = group.targets.flatMap((target) => {
    const instance = instanceBehind(state, target);
    const health = probe.health(target);
    return instance && health.state !== 'unused' ? [{ instance, port: target.port, health }] : [];
  });
  const hops = frontends.flatMap((mapping) =>
    usable
      .filter(({ instance }) => isCrossZone || instance.zone === mapping.zone)
      .map((target) => ({ ...target, mapping })),
  );
  if (hops.length === 0) {
    throwUnreachable(
      `The balancer ${balancer.name} has no running target in ${frontends.map(({ zone }) => zone).join(' or ')}.`,
    );
  }
  const inState = (wanted: string) => hops.filter(({ health }) => health.state === wanted);
  const healthy = inState('healthy');
  const chosen = healthy.length === 0 && account.behaviour.failsOpen ? inState('unhealthy') : healthy;
  if (chosen.length > 0) return chosen;
  const reason = hops[0]?.health.description ?? 'its first probes are still in progress';
  return throwUnreachable(`The balancer ${balancer.name} has no healthy target: ${reason}.`);
}
