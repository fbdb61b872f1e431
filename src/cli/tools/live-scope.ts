import { UserError } from '../../base/errors.ts';
import { ENDPOINT_SLICES } from '../../kube/objects.ts';
import type { Scope } from '../../loadbalancer/tools/observe-all.ts';
import { balancerOptionsOf } from '../controllers/options.ts';
import { type ClusterView, list, runs } from './cluster-view.ts';
import type { ToolContext } from './tool.ts';

/** The Services and Nodes as they are, where a preview takes the Nodes as their controllers would leave them. */
export function liveScope(tool: ToolContext, view: ClusterView): Scope {
  const { flags, terminal } = tool;
  if (!runs(view, 'service'))
    throw new UserError(
      'With these flags the service controller does not run: check --controllers and --enable-leader-migration.',
    );
  terminal.progress('Reading load balancers and security groups');
  return {
    cloud: view.cloud,
    options: balancerOptionsOf(flags),
    services: view.services,
    nodes: view.nodes,
    listEndpointSlices: () => list(tool, view.client, ENDPOINT_SLICES),
    onProgress: (done, total) => terminal.progress(`Reading the balancers of Services: ${done} of ${total}`),
  };
}
