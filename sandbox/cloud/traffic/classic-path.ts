import type { Account } from '../account.ts';
import { sendsProxyHeader } from '../balancing/policies.ts';
import { isStarting } from '../relations.ts';
import type { Balancer, Instance, Listener } from '../state.ts';
import { BackendProbe } from './backend-probe.ts';
import { Firewall } from './firewall.ts';
import { checkClientRoute, type ConnectionAttempt, throwUnreachable, type Path } from './path.ts';

/** The path through a classic balancer or an LBU, or `undefined` when none has that address. */
export function classicPath(account: Account, attempt: ConnectionAttempt): Path | undefined {
  const { state } = account;
  const { host, port, transport } = attempt;
  const balancer = [...state.balancers.values()].find(({ dnsName, publicIp, privateIp }) =>
    [dnsName.toLowerCase(), publicIp, privateIp].includes(host),
  );
  if (!balancer) return undefined;
  const { name, groupIds, privateIp } = balancer;
  if (isStarting(account, balancer)) throwUnreachable(`The balancer ${name} is still starting.`);
  const sourceIp = checkClientRoute(state, attempt, {
    ...balancer,
    isPrivate: balancer.scheme === 'internal' || host === privateIp,
  });

  const listener = balancer.listeners.find((each) => each.port === port && transport === 'tcp');
  if (!listener) throwUnreachable(`The balancer ${name} has no listener on port ${port}.`);
  const client = { address: sourceIp, groupIds: [], transport };
  if (balancer.vpcId !== undefined && !new Firewall(account, state).admits(groupIds, port, client)) {
    throwUnreachable(`No group of the balancer ${name} admits ${sourceIp} to port ${port}.`);
  }
  const { certificateId, instancePort, protocol } = listener;
  return {
    balancerName: name,
    sourceIp,
    certificateId,
    proxyVersion: !protocol.startsWith('HTTP') && sendsProxyHeader(balancer, instancePort) ? 1 : undefined,
    backends: healthyInstances(account, balancer, listener).map((instance) => ({
      instance,
      port: instancePort,
      balancerIp: privateIp,
    })),
  };
}

function healthyInstances(account: Account, balancer: Balancer, listener: Listener): Instance[] {
  const { name, instanceIds } = balancer;
  const firstId = instanceIds[0] ?? throwUnreachable(`The balancer ${name} has no instances.`);
  const probe = new BackendProbe(account, account.state, balancer);
  const healthy = instanceIds
    .filter((id) => !probe.unhealthyReason(id))
    .flatMap((id) => account.state.instances.get(id) ?? []);
  if (healthy.length === 0)
    throwUnreachable(
      `The balancer ${name} has no healthy instance: ${probe.unhealthyReason(firstId) ?? ''}.`,
    );
  // A balancer routes by the health check alone, so a healthy instance whose traffic port is blocked fails
  // its share of all connections.
  for (const instance of healthy) {
    const blockedReason = probe.blockedReason(instance, listener.instancePort);
    if (blockedReason)
      throwUnreachable(`The balancer ${name} takes ${instance.id} for healthy, but ${blockedReason}.`);
  }
  return healthy;
}
