import { formatList, unique } from '../../../base/lists.ts';
import type { EndpointSlice, ServicePort } from '../../../kube/objects.ts';
import type { ListenerOf } from '../../health/backends.ts';
import { titleOfPorts } from './front.ts';
import type { Finding, Path } from './path.ts';

type Endpoints = EndpointSlice['endpoints'];

export function isLocal({ context }: Path): boolean {
  return context.service.spec.externalTrafficPolicy === 'Local';
}

/** The Nodes that have a ready pod, or undefined if that could not be read. */
export function readyHosts(path: Path): Set<string> | undefined {
  return (
    path.slices && new Set(endpointsOf(path).flatMap(({ nodeName, isReady }) => (isReady && nodeName) || []))
  );
}

/** The instances that can serve under the Local policy. Undefined under the other, or if that could not be read. */
export function instancesWithPods(path: Path): Set<string> | undefined {
  const hosts = isLocal(path) ? readyHosts(path) : undefined;
  if (!hosts) return undefined;
  return new Set(
    path.context.observed.nodeSet.members.flatMap(({ name, location }) =>
      location.kind === 'found' && hosts.has(name) ? location.instance.id : [],
    ),
  );
}

/** Whether the probe passes only where a pod is ready. */
export function asksPods({ context: { service } }: Path, { probe }: ListenerOf): boolean {
  const { ports, healthCheckNodePort } = service.spec;
  // kube-proxy accepts a connection on every Node, and tells of pods only in its reply.
  if (probe.port === healthCheckNodePort) return !probe.target.startsWith('TCP');
  return ports.some(({ nodePort }) => nodePort === probe.port);
}

/** `backendNames` are the Nodes that the balancer forwards to. */
export function checkEndpoints(path: Path, backendNames: readonly string[]): Finding {
  const { metadata, spec } = path.context.service;
  if (!path.slices)
    return { state: 'unknown', summary: 'EndpointSlices cannot be listed.', remedy: path.slicesRemedy };
  const broken = (summary: string, remedy: string): Finding => ({ state: 'broken', summary, remedy });
  const all = endpointsOf(path);
  const ready = all.filter(({ isReady }) => isReady);
  const pods = `kubectl get pods -n ${metadata.namespace} -o wide`;
  if (all.length === 0)
    return broken(
      'The Service has no endpoint.',
      `Check that pods run, and that spec.selector matches their labels: ${pods}`,
    );
  const count = `${ready.length} of ${all.length} ready`;
  if (ready.length === 0) return broken(`${count}.`, `Find out why the pods are not ready: ${pods}`);

  const unserved = spec.ports.filter((port) => !endpointsOf(path, port).some(({ isReady }) => isReady));
  if (unserved.length > 0)
    return broken(
      `${count}, but none for ${titleOfPorts(unserved)}.`,
      "Check that the port's targetPort names a port of the pods.",
    );
  const hosts = unique(ready.flatMap(({ nodeName }) => nodeName ?? [])).sort();
  if (isLocal(path) && backendNames.length > 0 && !hosts.some((host) => backendNames.includes(host))) {
    return broken(
      `${count}, but none on a backend${hosts.length > 0 ? `: they run on ${formatList(hosts, 3)}` : ''}.`,
      'Under the Local policy a Node serves only its own pods: run one on a backend, or make their Nodes backends.',
    );
  }
  return { state: 'ok', summary: count };
}

/** The balancer reaches the Nodes over IPv4, and a dual-stack Service lists each pod twice. */
function endpointsOf({ slices = [] }: Path, port?: ServicePort): Endpoints {
  return slices
    .filter(
      ({ addressType, portNames }) =>
        addressType === 'IPv4' && (!port || portNames.includes(port.name ?? '')),
    )
    .flatMap(({ endpoints }) => endpoints);
}
