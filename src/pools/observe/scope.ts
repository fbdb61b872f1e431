import { messageOf } from '../../base/errors.ts';
import { isCloudError, reasonFor } from '../../cloud/calls/cloud-error.ts';
import type { Cloud } from '../../cloud/cloud.ts';
import { KubeClient } from '../../kube/client.ts';
import type { Node } from '../../kube/objects.ts';
import type { Explanation, Machine, NodePool } from '../api/types.ts';
import { NodeIndex } from '../api/node-index.ts';

export interface PoolOptions {
  readonly namespace: string;
  /** 0 if there is no bootstrap endpoint. */
  readonly bootstrapPort: number;
  readonly bootstrapAddresses: readonly string[];
  /** The name of the Secret with the controller's own keys, if it is in this namespace. */
  readonly credentialsSecret?: string;
  readonly hasServiceController: boolean;
  /** How often whatever is waiting is looked at. */
  readonly pollPeriodMs: number;
  /** 0 when there are no sweeps. */
  readonly resyncPeriodMs: number;
  readonly readLagMs: number;
}

/** What pools are observed through. The controller fills it from its caches, and the commands from lists. */
export interface PoolScope {
  readonly cloud: Cloud;
  readonly client: KubeClient;
  readonly options: PoolOptions;
  readonly nodeIndex: NodeIndex;
  nodes(): readonly Node[];
  pools(): readonly NodePool[];
  machines(): readonly Machine[];
  /** Why the bootstrap endpoint does not listen, if it should. */
  bootstrapProblem?(): string | undefined;
}

export function poolOf(scope: Pick<PoolScope, 'pools'>, { spec }: Machine): NodePool | undefined {
  return scope.pools().find(({ metadata }) => metadata.name === spec.pool);
}

/** The Secret with the keys for a Machine's calls. Undefined stands for the controller's own. */
export function credentialsOf(scope: Pick<PoolScope, 'pools'>, machine: Machine): string | undefined {
  const pool = poolOf(scope, machine);
  return pool ? pool.spec.credentials?.secretName : machine.status?.launch?.credentialsSecret;
}

/** An error as a condition tells it. */
export function explain(error: unknown, credentialsSecret?: string): Explanation {
  const hint =
    credentialsSecret && isCloudError(error, 'denied', 'unauthenticated')
      ? ` This pool's own calls use the keys in the Secret ${credentialsSecret}.`
      : '';
  return { reason: reasonFor(error), message: messageOf(error) + hint };
}
