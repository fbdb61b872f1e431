// The links that the balancer itself holds: its address, its listeners and where they forward to.
import { formatList, unique } from '../../../base/lists.ts';
import type { Service, ServicePort } from '../../../kube/objects.ts';
import type { ListenerOf } from '../../health/backends.ts';
import { isBeingDeleted, isPublished, networkBalancersIn } from '../../observe/ownership.ts';
import { readyConditionOf } from '../../spec/mode.ts';
import { addressesOf, deadAddressesOf } from '../summary.ts';
import { type Finding, NO_LISTENER, type Path } from './path.ts';
import { repairOfSetting } from './remedies.ts';

export function checkAddress(path: Path): Finding {
  const { intent, service, serving, observed } = path.context;
  const broken = (summary: string, remedy = repairOfSetting(path)): Finding => ({
    state: 'broken',
    summary,
    remedy,
  });
  if (intent === 'delete') {
    const ready = readyConditionOf(service);
    return broken(
      service.metadata.deletionTimestamp
        ? 'The Service is being deleted.'
        : 'The Service no longer asks this controller for a balancer.',
      (ready?.status === 'False' && ready.message) ||
        'Wait for the controller to release it, and check that it runs.',
    );
  }
  const addresses = formatList(addressesOf(service));
  if (serving.every(isBeingDeleted))
    return broken(
      addresses ? `No balancer of this Service is behind ${addresses}.` : 'There is no balancer.',
    );
  const failed = networkBalancersIn(serving).find(({ failure }) => failure);
  if (failed)
    return broken(
      `AWS could not set up ${failed.name}: ${failed.failure}.`,
      'Delete it there, and it is made again.',
    );
  const unready = serving.find(({ isProvisioning }) => isProvisioning);
  if (unready) return broken(`The cloud is still setting up ${unready.name}.`, 'Wait a few minutes.');

  const unpublished = serving.find((live) => !isPublished(service, live, observed));
  if (!unpublished) {
    const dead = formatList(deadAddressesOf(path.context));
    return dead
      ? broken(`No balancer of this Service is behind ${dead}.`)
      : { state: 'ok', summary: `${addresses} (${serving[0]?.scheme})` };
  }
  const showsIpOnly = addresses && service.status.loadBalancer.ingress.every(({ hostname }) => !hostname);
  if (
    showsIpOnly &&
    path.context.cloud.profile.balancing.hasOapi &&
    !observed.addresses?.has(unpublished.name)
  )
    return {
      state: 'unknown',
      summary: `The IP of ${unpublished.name} cannot be read, to compare with ${addresses}.`,
    };
  return broken(
    `The Service shows ${addresses || 'no address'}, and its balancer is at ${unpublished.dnsName}.`,
  );
}

export function checkListeners(path: Path): Finding {
  const { context, listeners } = path;
  const ports = context.service.spec.ports.filter(({ nodePort }) => nodePort);
  for (const live of context.serving) {
    const missing = ports.filter(
      (port) => !listeners.some((each) => each.live === live && carries(each, port)),
    );
    if (missing.length > 0) {
      const summary = `${live.name} has no listener that forwards ${titleOfPorts(missing)}.`;
      return { state: 'broken', summary, remedy: repairOfSetting(path) };
    }
  }
  if (ports.length === 0) return { state: 'skipped', summary: 'No port has a node port.' };
  return {
    state: 'ok',
    summary: `${titleOfPorts(ports)} on ${formatList(context.serving.map(({ name }) => name))}`,
  };
}

export function checkNodePorts(path: Path): Finding {
  const { service } = path.context;
  const bare = service.spec.ports.filter(({ nodePort }) => !nodePort);
  if (bare.length > 0) {
    return {
      state: 'broken',
      summary: `The Service has no node port for ${titleOfPorts(bare)}.`,
      remedy: 'Set spec.allocateLoadBalancerNodePorts to true, or give each port a nodePort.',
    };
  }
  const astray = path.listeners.find((listener) => isAstray(service, listener));
  if (astray) {
    const wanted = service.spec.ports.find((port) => carries(astray, port))?.nodePort;
    const summary = `Port ${astray.port} forwards to ${astray.nodePort}, and the Service's node port is ${wanted}.`;
    return { state: 'broken', summary, remedy: repairOfSetting(path) };
  }
  const pairs = unique(path.listeners.map(({ port, nodePort }) => `${port} to ${nodePort}`));
  return pairs.length > 0 ? { state: 'ok', summary: formatList(pairs) } : NO_LISTENER;
}

export function carries(listener: ListenerOf, { port, protocol }: ServicePort): boolean {
  return listener.port === port && listener.transports.includes(protocol.toLowerCase());
}

/** Whether it forwards to another port than the Service's node port. */
export function isAstray({ spec }: Service, listener: ListenerOf): boolean {
  return !spec.ports.some((port) => carries(listener, port) && port.nodePort === listener.nodePort);
}

export function titleOfPorts(ports: readonly Pick<ServicePort, 'protocol' | 'port'>[]): string {
  return formatList(unique(ports.map(({ protocol, port }) => `${protocol.toUpperCase()} ${port}`)));
}
