import type { Context } from '../../base/context.ts';
import { messageOf, UserError } from '../../base/errors.ts';
import type { KubeClient } from '../../kube/client.ts';
import { hasStatus, isConflict, isNotFound } from '../../kube/errors.ts';
import type { KubeObject, Resource } from '../../kube/objects.ts';
import { collectionPath, objectPath } from '../../kube/resource.ts';
import { listAll } from '../../kube/watch-cache.ts';
import type { NewMachine } from '../api/machines.ts';
import { MACHINES, NODE_POOLS, type Machine } from '../api/types.ts';
import { Snapshot } from './snapshot.ts';

/** The pools and Machines of one namespace, as the API server has them. Nothing here is cached. */
export class PoolStore {
  readonly #client: KubeClient;
  readonly #namespace: string;

  constructor(client: KubeClient, namespace: string) {
    this.#client = client;
    this.#namespace = namespace;
  }

  async read(ctx: Context): Promise<Snapshot> {
    const [pools, machines] = await Promise.all([this.#list(ctx, NODE_POOLS), this.#list(ctx, MACHINES)]);
    return new Snapshot(pools, machines);
  }

  /** Resolves to false if the name is taken. */
  async create(ctx: Context, machine: NewMachine): Promise<boolean> {
    try {
      await this.#client.create(ctx, collectionPath(MACHINES, this.#namespace), machine);
      return true;
    } catch (error) {
      if (isConflict(error)) return false;
      throw this.#explain(error, 'create', MACHINES.plural);
    }
  }

  /** Never deletes another Machine of the same name. */
  async delete(ctx: Context, machine: Machine): Promise<void> {
    await this.#delete(ctx, machine, { uid: machine.metadata.uid });
  }

  /** Resolves to false if the Machine has changed since it was read. */
  deleteUnchanged(ctx: Context, machine: Machine): Promise<boolean> {
    const { uid, resourceVersion } = machine.metadata;
    return this.#delete(ctx, machine, { uid, resourceVersion });
  }

  async #delete(ctx: Context, { metadata }: Machine, preconditions: object): Promise<boolean> {
    try {
      await this.#client.delete(ctx, objectPath(MACHINES, metadata), { preconditions });
    } catch (error) {
      if (isConflict(error)) return false;
      if (!isNotFound(error)) throw this.#explain(error, 'delete', MACHINES.plural);
    }
    return true;
  }

  async #list<T extends KubeObject>(ctx: Context, resource: Resource<T>): Promise<T[]> {
    try {
      return (await listAll(ctx, this.#client, resource, { namespace: this.#namespace })).objects;
    } catch (error) {
      if (!isNotFound(error)) throw this.#explain(error, 'list', resource.plural);
      throw new UserError(
        'The cluster lacks the CRDs of node pools. Install them with "kubectl apply -f config/crds".',
      );
    }
  }

  #explain(error: unknown, verb: string, plural: string): unknown {
    if (!hasStatus(error, 401, 403)) return error;
    const { identity } = this.#client;
    const remedy = hasStatus(error, 401)
      ? `The credentials of ${identity} were not accepted: renew its token or client certificate.`
      : `Grant ${identity} "${verb}" on "${plural}" in a Role in ${this.#namespace}, as config/examples/autoscaler.yaml does.`;
    return new UserError(`${remedy} ${messageOf(error)}`, 'AccessDenied');
  }
}
