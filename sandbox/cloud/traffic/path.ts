// Follows a connection on paper, from the client to the instances.
import ipaddr from 'ipaddr.js';
import type { Account } from '../account.ts';
import { isPublicSubnet, isStarting } from '../relations.ts';
import type { Balancer, Instance, Listener, State } from '../state.ts';
import { BackendProbe } from './backend-probe.ts';
import { admits } from './firewall.ts';

export interface Path {
  balancer: Balancer;
  listener: Listener;
  sourceIp: string;
  /** The instances that pass the health check, of which there is at least one. */
  healthy: Instance[];
}

/** From a range kept for documentation. */
const INTERNET_CLIENT = '203.0.113.10';
const PRIVATE_RANGES = ['private', 'carrierGradeNat', 'uniqueLocal'];

/** The path, or a sentence that tells what stands in its way. */
export function findPath(account: Account, host: string, port: number, givenSource?: string): Path | string {
  const { state } = account;
  const balancer = balancerAt(state, host);
  if (!balancer) return `No balancer has the address ${host}.`;
  const { name } = balancer;
  if (isStarting(account, balancer)) return `The balancer ${name} is still starting.`;

  const isPrivate = balancer.scheme === 'internal' || host === balancer.privateIp;
  const sourceIp = givenSource ?? (isPrivate ? neighbourOf(state, balancer) : INTERNET_CLIENT);
  if (isPrivate && !PRIVATE_RANGES.includes(ipaddr.parse(sourceIp).range())) {
    return `${host} is internal, and ${sourceIp} is on the internet.`;
  }
  const subnets = balancer.subnetIds.flatMap((id) => state.subnets.get(id) ?? []);
  const cutOff = isPrivate ? undefined : subnets.find((subnet) => !isPublicSubnet(state, subnet));
  if (cutOff) return `The subnet ${cutOff.id} of the balancer ${name} has no route to an internet gateway.`;

  const listener = balancer.listeners.find((each) => each.port === port);
  if (!listener) return `The balancer ${name} has no listener on port ${port}.`;
  const admitsClient = (id: string) =>
    admits(state.groups.get(id), port, { address: sourceIp, groupIds: [] });
  if (balancer.vpcId !== undefined && !balancer.groupIds.some(admitsClient)) {
    return `No group of the balancer ${name} admits ${sourceIp} to port ${port}.`;
  }
  const healthy = healthyInstances(account, balancer, listener);
  return typeof healthy === 'string' ? healthy : { balancer, listener, sourceIp, healthy };
}

function healthyInstances(account: Account, balancer: Balancer, listener: Listener): Instance[] | string {
  const { name, instanceIds } = balancer;
  const [firstId] = instanceIds;
  if (firstId === undefined) return `The balancer ${name} has no instances.`;
  const probe = new BackendProbe(account, account.state, balancer);
  const healthy = instanceIds
    .filter((id) => !probe.ailment(id))
    .flatMap((id) => account.state.instances.get(id) ?? []);
  if (healthy.length === 0)
    return `The balancer ${name} has no healthy instance: ${probe.ailment(firstId) ?? ''}.`;
  // A balancer goes by the health check alone, so one such instance fails its share of all connections.
  for (const instance of healthy) {
    const barrier = probe.barrier(instance, listener.instancePort);
    if (barrier) return `The balancer ${name} takes ${instance.id} for healthy, but ${barrier}.`;
  }
  return healthy;
}

function balancerAt(state: State, host: string): Balancer | undefined {
  const name = host.toLowerCase();
  for (const balancer of state.balancers.values()) {
    const { dnsName, publicIp, privateIp } = balancer;
    if (host === publicIp || host === privateIp || name === dnsName.toLowerCase()) return balancer;
  }
  return undefined;
}

/** An address in the balancer's VPC. */
function neighbourOf(state: State, { vpcId = '', privateIp }: Balancer): string {
  return state.vpcs.get(vpcId)?.cidr.replace(/\d+\/\d+$/, '10') ?? privateIp;
}
