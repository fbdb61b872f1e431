import type { Account } from '../account.ts';
import { sendsProxyHeader } from '../balancing/policies.ts';
import { isStarting } from '../relations.ts';
import type { Balancer, Instance, Listener } from '../state.ts';
import { BackendProbe } from './backend-probe.ts';
import { Firewall } from './firewall.ts';
import { arrive, type Attempt, obstruct, type Path } from './path.ts';

/** The path through a classic balancer or an LBU, or `undefined` when none has that address. */
export function classicPath(account: Account, attempt: Attempt): Path | undefined {
  const { state } = account;
  const { host, port, transport } = attempt;
  const balancer = [...state.balancers.values()].find(({ dnsName, publicIp, privateIp }) =>
    [dnsName.toLowerCase(), publicIp, privateIp].includes(host),
  );
  if (!balancer) return undefined;
  const { name, groupIds, privateIp } = balancer;
  if (isStarting(account, balancer)) obstruct(`The balancer ${name} is still starting.`);
  const sourceIp = arrive(state, attempt, {
    ...balancer,
    isPrivate: balancer.scheme === 'internal' || host === privateIp,
  });

  const listener = balancer.listeners.find((each) => each.port === port && transport === 'tcp');
  if (!listener) obstruct(`The balancer ${name} has no listener on port ${port}.`);
  const client = { address: sourceIp, groupIds: [], transport };
  if (balancer.vpcId !== undefined && !new Firewall(account, state).admits(groupIds, port, client)) {
    obstruct(`No group of the balancer ${name} admits ${sourceIp} to port ${port}.`);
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
  const firstId = instanceIds[0] ?? obstruct(`The balancer ${name} has no instances.`);
  const probe = new BackendProbe(account, account.state, balancer);
  const healthy = instanceIds
    .filter((id) => !probe.ailment(id))
    .flatMap((id) => account.state.instances.get(id) ?? []);
  if (healthy.length === 0)
    obstruct(`The balancer ${name} has no healthy instance: ${probe.ailment(firstId) ?? ''}.`);
  // A balancer goes by the health check alone, so one such instance fails its share of all connections.
  for (const instance of healthy) {
    const barrier = probe.barrier(instance, listener.instancePort);
    if (barrier) obstruct(`The balancer ${name} takes ${instance.id} for healthy, but ${barrier}.`);
  }
  return healthy;
}
