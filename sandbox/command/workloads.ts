import type { Instance } from '../cloud/index.ts';
import { keyOf, type Service } from '../control-plane/objects.ts';

const KUBE_PROXY_HEALTH_PORT = 10256;

export const SAMPLE_SERVICE = {
  metadata: { name: 'hello', namespace: 'default' },
  spec: { type: 'LoadBalancer', selector: { app: 'hello' }, ports: [{ port: 80 }] },
};

/** Stands in for kube-proxy and the Pods: a node port answers as long as a Service holds it. */
export function pageOn(instance: Instance, port: number, services: Service[]): string | undefined {
  if (port === KUBE_PROXY_HEALTH_PORT) return 'ok\n';
  const service = services.find(
    ({ spec }) => spec.healthCheckNodePort === port || spec.ports?.some(({ nodePort }) => nodePort === port),
  );
  return service && `Hello from ${keyOf(service)} on ${instance.id} in ${instance.zone}, node port ${port}\n`;
}

export function addressOf({ status }: Service): string | undefined {
  const [ingress] = status.loadBalancer.ingress ?? [];
  return ingress?.hostname ?? ingress?.ip;
}
