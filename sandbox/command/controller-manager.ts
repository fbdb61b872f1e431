import { isDeepStrictEqual } from 'node:util';
import type { AdminClient } from '../control-plane/admin-client.ts';
import { keyOf, type Node, type Service } from '../control-plane/objects.ts';
import { nodeStatus } from './worker-nodes.ts';

export const DEFAULT_POD_RANGE = '10.244.0.0/16';

const SERVICE_LABEL = 'kubernetes.io/service-name';

/** Stands in for kube-controller-manager: each Node gets a pod range, and each Service a ready pod on every Node. */
export class ControllerManager {
  /** By Service, what its EndpointSlice holds. */
  readonly #slices = new Map<string, object>();
  #rangesGiven = 0;

  /** `podRange` is an IPv4 range, of which each Node gets a /24. */
  constructor(
    private readonly kube: AdminClient,
    private readonly podRange: string,
  ) {}

  async sync(nodes: readonly Node[], services: readonly Service[]): Promise<void> {
    for (const { metadata } of nodes.filter(({ spec }) => !spec.podCIDR)) {
      const podCIDR = this.podRange.replace(
        /(\d+)\.\d+\/\d+$/,
        (_, third: string) => `${Number(third) + this.#rangesGiven++}.0/24`,
      );
      await this.kube.patch('nodes', metadata.name, { spec: { podCIDR, podCIDRs: [podCIDR] } });
    }
    for (const service of services.filter(({ spec }) => spec.type === 'LoadBalancer'))
      await this.#syncEndpoints(service, nodes);
  }

  async #syncEndpoints(service: Service, nodes: readonly Node[]): Promise<void> {
    const { name, namespace } = service.metadata;
    const key = keyOf(service);
    const slice = {
      addressType: 'IPv4',
      ports: service.spec.ports?.map(({ name, port, protocol }) => ({ name, port, protocol })),
      endpoints: nodes.flatMap((node) =>
        node.spec.podCIDR
          ? {
              addresses: [node.spec.podCIDR.replace(/0\/24$/, '10')],
              nodeName: node.metadata.name,
              conditions: { ready: nodeStatus(node) === 'Ready' },
            }
          : [],
      ),
    };
    const written = this.#slices.get(key);
    if (isDeepStrictEqual(written, slice)) return;
    if (written) await this.kube.patch('endpointslices', key, slice);
    else
      await this.kube.create('endpointslices', {
        metadata: { name, namespace, labels: { [SERVICE_LABEL]: name } },
        ...slice,
      });
    this.#slices.set(key, slice);
  }
}
