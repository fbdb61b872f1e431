import { createHash } from 'node:crypto';
import { formatList } from '../../base/lists.ts';
import type { Remark } from '../../base/preview.ts';
import { keyOf, type Service } from '../../kube/objects.ts';
import type { Manifest } from './manifests.ts';

const FIRST_NODE_PORT = 30_000;

export interface Admitted {
  readonly service: Service;
  /** What was assumed. */
  readonly remarks: readonly Remark[];
}

/**
 * The Services as the API server would store these manifests. Its own dry run would be exact, but takes
 * the right to write Services, which the controller's role lacks.
 */
export function admit(manifests: readonly Manifest[], existing: readonly Service[]): Admitted[] {
  const byKey = new Map(existing.map((service) => [keyOf(service), service]));
  const taken = new Set(
    [...existing, ...manifests.map(({ service }) => service)].flatMap(({ spec }) => [
      spec.healthCheckNodePort,
      ...spec.ports.map(({ nodePort }) => nodePort),
    ]),
  );
  let candidate = FIRST_NODE_PORT;
  const freePort = (): number => {
    while (taken.has(candidate)) candidate++;
    return candidate++;
  };
  // Of two manifests for one Service, the later is applied last.
  const latest = new Map(manifests.map((manifest) => [keyOf(manifest.service), manifest]));
  return Array.from(latest, ([key, manifest]) => admitOne(manifest, byKey.get(key), freePort));
}

function admitOne(manifest: Manifest, live: Service | undefined, freePort: () => number): Admitted {
  const { metadata, spec } = manifest.service;
  const isLoadBalancer = spec.type === 'LoadBalancer';
  const placeholders: number[] = [];
  const allocate = (): number => {
    const port = freePort();
    placeholders.push(port);
    return port;
  };

  // A port keeps its node port by name, and TCP and UDP on one port share theirs.
  const nodePorts = new Map<number, number | undefined>();
  const ports = spec.ports.map((port) => {
    const kept = port.nodePort ?? live?.spec.ports.find(({ name }) => name === port.name)?.nodePort;
    const nodePort =
      kept ??
      (isLoadBalancer && manifest.allocatesNodePorts ? (nodePorts.get(port.port) ?? allocate()) : undefined);
    nodePorts.set(port.port, nodePort);
    return { ...port, nodePort };
  });
  const isLocal = isLoadBalancer && spec.externalTrafficPolicy === 'Local';
  const healthCheckNodePort = isLocal
    ? (spec.healthCheckNodePort ?? live?.spec.healthCheckNodePort ?? allocate())
    : undefined;
  const unstatedFamilies = manifest.needsBothFamilies ? ['IPv4', 'IPv6'] : (live?.spec.ipFamilies ?? []);
  const ipFamilies = spec.ipFamilies.length > 0 ? spec.ipFamilies : unstatedFamilies;

  const { annotations } = metadata;
  const dropped = Object.keys(live?.metadata.annotations ?? {}).filter(
    (key) => !Object.hasOwn(annotations, key) && /load-?balancer|^outrigger\./i.test(key),
  );
  const assumptions = [
    isLoadBalancer && !live && 'The Service is new, so names that come from its UID will differ.',
    placeholders.length > 0 &&
      `Kubernetes will choose node ports in place of ${formatList(placeholders.map(String))}.`,
    dropped.length > 0 &&
      `The manifest lacks ${formatList(dropped)}, shown as removed. kubectl apply keeps what it did not set.`,
  ];
  const identity = live?.metadata ?? { ...metadata, uid: placeholderUid(keyOf(manifest.service)) };
  return {
    service: {
      ...(live ?? manifest.service),
      metadata: { ...identity, annotations },
      spec: { ...spec, ports, healthCheckNodePort, ipFamilies },
    },
    remarks: assumptions.flatMap((message) =>
      message ? { level: 'notice', reason: 'Assumed', message } : [],
    ),
  };
}

function placeholderUid(key: string): string {
  return createHash('sha256').update(key).digest('hex').slice(0, 32);
}
