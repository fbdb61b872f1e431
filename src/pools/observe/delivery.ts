import { isIP } from 'node:net';
import type { Context } from '../../base/context.ts';
import { UserError } from '../../base/errors.ts';
import { unique } from '../../base/lists.ts';
import type { Delivery } from '../api/types.ts';
import type { PoolScope } from './scope.ts';
import { readClusterInfo } from '../bootstrap/kubeadm.ts';

const CONTROL_PLANE_LABELS = ['control-plane', 'controlplane', 'master'].map(
  (role) => `node-role.kubernetes.io/${role}`,
);

/** Throws a UserError if an instance could not be given its secrets this way. */
export async function checkDelivery(ctx: Context, scope: PoolScope, delivery: Delivery): Promise<void> {
  if (delivery === 'Direct') return;
  const problem = whyUnavailable(scope);
  if (problem)
    throw new UserError(
      `The delivery ${delivery} needs the bootstrap endpoint. ${problem}`,
      'BootstrapUnavailable',
    );
  if (delivery === 'Kubeadm') await readClusterInfo(ctx, scope.client);
}

function whyUnavailable(scope: PoolScope): string | undefined {
  if (scope.options.bootstrapPort === 0) return 'Set --bootstrap-port, and open that port to the workers.';
  if (bootstrapAddresses(scope).length === 0)
    return 'No control-plane Node has an internal IP: set --bootstrap-addresses.';
  return scope.bootstrapProblem?.();
}

/** Any of them may be the leader's by the time an instance asks. */
export function bootstrapAddresses(scope: PoolScope): readonly string[] {
  const { bootstrapAddresses: given } = scope.options;
  if (given.length > 0) return given;
  const addresses = scope
    .nodes()
    .filter(({ metadata }) => CONTROL_PLANE_LABELS.some((label) => label in metadata.labels))
    .flatMap(({ status }) => status.addresses)
    .flatMap(({ type, address }) => (type === 'InternalIP' && isIP(address) ? address : []));
  return unique(addresses).sort();
}
