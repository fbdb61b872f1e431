// What a user would do in the cloud's console, behind the controller's back.
import type { Balancer, Cloud, Cluster, NetworkBalancer } from '../cloud/index.ts';
import type { AddRequest, ChangeRequest } from './options.ts';

const IP_POOL = 'sandbox';

/** Gives the new resource's ID, and nothing else, so that a shell can keep it in a variable. */
export function addResource(cloud: Cloud, cluster: Cluster, { resource, zone = 'c' }: AddRequest): string {
  switch (resource) {
    case 'certificate':
      return cloud.addCertificate().id;
    case 'public-ip':
      return cloud.addPublicIp({ tags: cloud.dialect === 'osc' ? { OscK8sIPPool: IP_POOL } : {} }).id;
    case 'subnet':
      return cluster.addSubnet({ zone: cloud.region + zone }).id;
  }
}

export function changeBalancer(cloud: Cloud, { change, service }: ChangeRequest): string {
  const key = service.includes('/') ? service : `default/${service}`;
  const { balancers, networkBalancers } = cloud.state;
  const balancer = [...balancers.values(), ...networkBalancers.values()].find(
    ({ tags }) => tags['kubernetes.io/service-name'] === key,
  );
  if (!balancer) throw new Error(`the Service ${JSON.stringify(key)} has no load balancer`);

  switch (change) {
    case 'delete-listener':
      return `Deleted the listener on port ${needed(balancer.listeners.pop(), 'listener').port} of ${balancer.name}`;
    case 'deregister-backend':
      return `Deregistered ${needed(takeBackend(cloud, balancer), 'backend')} from ${balancer.name}`;
    case 'delete-rules': {
      const group = needed(cloud.state.groups.get(balancer.groupIds[0] ?? ''), 'security group');
      group.rules.length = 0;
      return `Deleted the rules of ${group.id}`;
    }
    case 'delete-balancer':
      ('arn' in balancer ? networkBalancers : balancers).delete(balancer.name);
      return `Deleted ${balancer.name}`;
  }
}

function takeBackend(cloud: Cloud, balancer: Balancer | NetworkBalancer): string | undefined {
  if (!('arn' in balancer)) return balancer.instanceIds.pop();
  const arn = balancer.listeners[0]?.targetGroupArn;
  return [...cloud.state.targetGroups.values()].find((group) => group.arn === arn)?.targets.pop()?.id;
}

function needed<T>(part: T | undefined, what: string): T {
  if (part === undefined) throw new Error(`the load balancer has no ${what}`);
  return part;
}
