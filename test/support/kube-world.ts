import assert from 'node:assert/strict';
import { tolerate, type AdminClient } from '../../sandbox/control-plane/admin-client.ts';
import type { ControlPlane } from '../../sandbox/control-plane/control-plane.ts';
import { renderKubeconfig, type Access } from '../../sandbox/control-plane/kubeconfig.ts';
import type { Node, Service } from '../../sandbox/control-plane/objects.ts';
import { isInitialised, reportReadiness, type Readiness } from '../../sandbox/kubelet.ts';
import { eventually } from './eventually.ts';
import { startRelay } from './relay.ts';
import { scratchFile } from './scratch.ts';

export interface ServiceOptions {
  name?: string;
  namespace?: string;
  /** Port numbers, or ports as the Service's spec has them. */
  ports?: (number | { port: number; [field: string]: unknown })[];
  annotations?: Record<string, string>;
  spec?: object;
}

/** The Kubernetes half of a world. A Service's key is `namespace/name`, or a name in `default`. */
export class KubeWorld {
  readonly kube: AdminClient;

  constructor(readonly controlPlane: ControlPlane) {
    this.kube = controlPlane.kube;
  }

  /** A Service of type LoadBalancer: `default/web` on port 80, unless told otherwise. */
  async createService({ name = 'web', namespace, ports = [80], annotations, spec }: ServiceOptions = {}) {
    if (namespace)
      await this.kube.create('namespaces', { metadata: { name: namespace } }).catch(tolerate(409));
    return this.kube.create('services', {
      metadata: { name, namespace, annotations },
      spec: { type: 'LoadBalancer', ports: ports.map(servicePort), ...spec },
    });
  }

  /** Replaces the Service's ports. */
  setPorts(key: string, ports: ServiceOptions['ports']) {
    return this.kube.patch('services', key, { spec: { ports: ports.map(servicePort) } });
  }

  /** Deletes the Service, and waits until its finalizers are removed and it is gone. */
  async deleteService(key = 'web') {
    await this.kube.delete('services', key);
    await eventually(async () => assert.ok(!(await this.kube.find('services', key)), `${key} still exists`));
  }

  /** Waits until the Service's LoadBalancerReady condition is True. */
  ready(key = 'web'): Promise<Service> {
    return eventually(async () => {
      const service = await this.kube.service(key);
      const condition = readyConditionOf(service);
      assert.equal(condition?.status, 'True', `${key} is not ready: ${JSON.stringify(condition)}`);
      return service;
    });
  }

  /** Waits until the Node has lost the taint that it joined with. */
  initialised(name: string): Promise<Node> {
    return eventually(async () => {
      const node = await this.kube.node(name);
      assert.ok(isInitialised(node), `${name} is not initialised`);
      return node;
    });
  }

  setNodeReady(name: string, ready: Readiness) {
    return reportReadiness(this.kube, name, ready);
  }

  /** The path of a kubeconfig that differs from the administrator's, say by its token. */
  kubeconfig(changes: Partial<Access> = {}) {
    return scratchFile('kubeconfig', renderKubeconfig({ ...this.controlPlane.access, ...changes }));
  }

  /** A relay in front of the API server, with a `kubeconfig` that leads through it. */
  async relay() {
    const relay = await startRelay(this.controlPlane.access.url);
    return Object.assign(relay, { kubeconfig: this.kubeconfig({ url: relay.url }) });
  }
}

export function readyConditionOf(service: Service) {
  return service.status.conditions?.find(({ type }) => type === 'LoadBalancerReady');
}

/** The host name, or else the IP, in the Service's status. */
export function addressOf(service: Service) {
  const [ingress] = service.status.loadBalancer.ingress ?? [];
  assert.ok(ingress, `${service.metadata.name} has no address`);
  return ingress.hostname ?? ingress.ip;
}

function servicePort(given: ServiceOptions['ports'][number]) {
  const port = typeof given === 'number' ? { port: given } : given;
  return { name: `port-${port.port}`, ...port };
}
