import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { text } from 'node:stream/consumers';
import type { Access } from './kubeconfig.ts';
import type { Event, KubeObject, Node, Objects, Resource, Service } from './objects.ts';

const TIMEOUT_MS = 15_000;
const CLUSTER_WIDE: Resource[] = ['nodes', 'namespaces'];

const GROUP_PATHS: Partial<Record<Resource, string>> = {
  endpointslices: '/apis/discovery.k8s.io/v1',
  leases: '/apis/coordination.k8s.io/v1',
  nodepools: '/apis/outrigger.ccm/v1alpha1',
  machines: '/apis/outrigger.ccm/v1alpha1',
};

export class KubeError extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

/** For `.catch()`: turns one HTTP status into `undefined`, and lets any other failure through. */
export function tolerate(status: number): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof KubeError && error.status === status) return undefined;
    throw error;
  };
}

/** Plain JSON to and from the API server. A key is `namespace/name`, or a name in `default`. */
export class AdminClient {
  readonly #access: Access;
  readonly #agent: Agent;

  constructor(access: Access) {
    this.#access = access;
    this.#agent = new Agent({ ca: access.certificate, keepAlive: true });
  }

  get<R extends Resource>(resource: R, key: string): Promise<Objects[R]> {
    return this.request('GET', objectPath(resource, key));
  }

  /** Like `get`, but gives `undefined` for an object that does not exist. */
  find<R extends Resource>(resource: R, key: string): Promise<Objects[R] | undefined> {
    return this.get(resource, key).catch(tolerate(404));
  }

  /** Lists all namespaces. */
  async list<R extends Resource>(resource: R, query: Record<string, string> = {}): Promise<Objects[R][]> {
    const path = `${collectionPath(resource)}?${new URLSearchParams(query).toString()}`;
    const { items } = await this.request<{ items: Objects[R][] }>('GET', path);
    return items.filter((item) => !isRepairEvent(item));
  }

  create<R extends Resource>(
    resource: R,
    object: { metadata: Partial<KubeObject['metadata']>; [field: string]: unknown },
  ): Promise<Objects[R]> {
    return this.request('POST', collectionPath(resource, object.metadata.namespace ?? 'default'), object);
  }

  /** A JSON merge patch: `null` removes a field, and a list replaces the whole list. */
  patch<R extends Resource>(resource: R, key: string, patch: object): Promise<Objects[R]> {
    return this.request('PATCH', objectPath(resource, key), patch);
  }

  patchStatus<R extends Resource>(resource: R, key: string, status: object): Promise<Objects[R]> {
    return this.request('PATCH', `${objectPath(resource, key)}/status`, { status });
  }

  async delete(resource: Resource, key: string): Promise<void> {
    await this.request('DELETE', objectPath(resource, key));
  }

  service(key: string): Promise<Service> {
    return this.get('services', key);
  }

  node(name: string): Promise<Node> {
    return this.get('nodes', name);
  }

  /** The events about an object, oldest first. */
  events(object: KubeObject): Promise<Event[]> {
    return this.list('events', { fieldSelector: `involvedObject.uid=${object.metadata.uid}` });
  }

  /** Any other call. The answer is parsed if it is JSON. */
  async request<T = unknown>(method: string, path: string, body?: object): Promise<T> {
    const outgoing = request(this.#access.url + path, {
      method,
      agent: this.#agent,
      signal: AbortSignal.timeout(TIMEOUT_MS),
      headers: {
        authorization: `Bearer ${this.#access.token}`,
        'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
        'user-agent': 'outrigger-sandbox',
      },
    });
    const [response] = (await once(outgoing.end(JSON.stringify(body)), 'response')) as [IncomingMessage];
    const raw = await text(response);
    const answer: unknown = response.headers['content-type']?.includes('json') ? JSON.parse(raw) : raw;
    const status = response.statusCode ?? 0;
    if (status < 300) return answer as T;
    throw new KubeError(`${method} ${path}: ${(answer as { message?: string }).message ?? raw}`, status);
  }

  /** Drops the pooled connections. A later call opens a new one. */
  disconnect(): void {
    this.#agent.destroy();
  }
}

function collectionPath(resource: Resource, namespace?: string): string {
  const group = GROUP_PATHS[resource] ?? '/api/v1';
  const scope = namespace && !CLUSTER_WIDE.includes(resource) ? `/namespaces/${namespace}` : '';
  return `${group}${scope}/${resource}`;
}

function objectPath(resource: Resource, key: string): string {
  const [name = key, namespace = 'default'] = key.split('/').reverse();
  return `${collectionPath(resource, namespace)}/${name}`;
}

/** The API server's own Warning, which it gives by chance when a Service is edited while it checks addresses. */
function isRepairEvent(object: object): boolean {
  return 'reportingComponent' in object && String(object.reportingComponent).endsWith('-repair-controller');
}
