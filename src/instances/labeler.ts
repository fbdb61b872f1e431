import type { Logger } from 'pino';
import type { Context } from '../base/context.ts';
import { messageOf, UserError } from '../base/errors.ts';
import type { Metadata } from '../cloud/environment/metadata.ts';
import type { NodeProfile } from '../cloud/profiles/nodes.ts';
import type { KubeClient } from '../kube/client.ts';
import { hasStatus, isNotFound } from '../kube/errors.ts';
import { NODES, type Untrimmed } from '../kube/objects.ts';
import { objectPath } from '../kube/resource.ts';
import { planLabels } from './node-plan.ts';

export interface LabelerOptions {
  readonly nodeName: string;
  readonly placementLabels: NodeProfile['placementLabels'];
  readonly metadata: Metadata;
  readonly client: KubeClient;
  readonly log: Logger;
}

/** Labels the Node that this process runs on with what only that machine's metadata service knows. */
export async function labelOwnNode(ctx: Context, options: LabelerOptions): Promise<void> {
  const { nodeName, client, log } = options;
  const placement = await readPlacement(options);
  const path = objectPath(NODES, { name: nodeName });
  try {
    const { labels, warnings } = planLabels(NODES.trim(await client.get<Untrimmed>(ctx, path)), placement);
    for (const { reason, message } of warnings) log.warn({ reason }, message);
    if (labels) await client.patch(ctx, path, { metadata: { labels } }, 'merge');
    log.info({ node: nodeName, placement }, labels ? 'node labelled' : 'node already labelled');
  } catch (error) {
    if (isNotFound(error)) {
      throw new UserError(`There is no Node "${nodeName}". Set NODE_NAME from the pod's spec.nodeName.`);
    }
    if (!hasStatus(error, 403)) throw error;
    throw new UserError(`Grant ${client.identity} "get" and "patch" on "nodes". ${messageOf(error)}`);
  }
}

async function readPlacement({ placementLabels, metadata }: LabelerOptions): Promise<Record<string, string>> {
  const placement: Record<string, string> = {};
  try {
    for (const [label, path] of Object.entries(placementLabels)) placement[label] = await metadata.get(path);
  } catch (error) {
    throw new UserError(
      `Cannot tell where this machine is placed: ${messageOf(error)}. ` +
        'Run label-node on an Outscale VM, in a pod that can reach its metadata service.',
    );
  }
  return placement;
}
