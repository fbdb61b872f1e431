import type { Context } from '../base/context.ts';
import { KubeClient } from './client.ts';
import { hasStatus } from './errors.ts';
import { trimMetadata, type KubeObject, type Resource, type Untrimmed } from './objects.ts';
import { objectPath } from './resource.ts';

export interface Pod extends KubeObject {
  readonly kind: 'Pod';
  /** False for a DaemonSet's, a mirror or a finished pod, which a drain leaves alone. */
  readonly isEvictable: boolean;
}

interface UntrimmedPod extends Untrimmed {
  readonly metadata: Untrimmed['metadata'] & {
    readonly ownerReferences?: readonly { readonly kind: string }[];
  };
  readonly status?: { readonly phase?: string };
}

export const PODS: Resource<Pod> = {
  kind: 'Pod',
  group: '',
  version: 'v1',
  plural: 'pods',
  namespaced: true,
  patchType: 'strategic',
  trim(object: UntrimmedPod) {
    const { annotations = {}, ownerReferences = [] } = object.metadata;
    const staysOnNode =
      'kubernetes.io/config.mirror' in annotations ||
      ownerReferences.some(({ kind }) => kind === 'DaemonSet');
    const isFinished = ['Succeeded', 'Failed'].includes(object.status?.phase ?? '');
    return {
      kind: 'Pod',
      metadata: trimMetadata(object, () => false),
      isEvictable: !staysOnNode && !isFinished,
    };
  },
};

/** A disruption budget refuses this with 429. A pod that is gone, or was replaced, counts as evicted. */
export async function evict(ctx: Context, client: KubeClient, { metadata }: Pod): Promise<void> {
  const { name, namespace, uid } = metadata;
  const eviction = {
    apiVersion: 'policy/v1',
    kind: 'Eviction',
    metadata: { name, namespace },
    deleteOptions: { preconditions: { uid } },
  };
  await client.create(ctx, `${objectPath(PODS, metadata)}/eviction`, eviction).catch((error: unknown) => {
    if (!hasStatus(error, 404, 409)) throw error;
  });
}
