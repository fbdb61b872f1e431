import type { Preview } from '../../base/preview.ts';
import { InstanceChecker } from '../../instances/instance-checker.ts';
import { InstancesV2 } from '../../instances/instances-v2.ts';
import { previewNodes } from '../../instances/preview.ts';
import { ENDPOINT_SLICES, type Node, type Service } from '../../kube/objects.ts';
import type { Scope } from '../../loadbalancer/tools/observe-all.ts';
import { previewServices } from '../../loadbalancer/tools/preview.ts';
import { previewPools } from '../../pools/preview.ts';
import { previewRoutes } from '../../routes/preview.ts';
import { balancerOptionsOf, extraLabelsOf, podRangesOf } from '../controllers/options.ts';
import { list, runs, viewPools, type ClusterView } from './cluster-view.ts';
import type { ToolContext } from './tool.ts';

/** What each controller that the flags choose would do. Each sees the Nodes as the Node controllers leave them. */
export class Previewer {
  #ofNodes: Promise<{ previews: Preview[]; nodesAfter: Node[] }> | undefined;

  constructor(
    private readonly tool: ToolContext,
    private readonly view: ClusterView,
  ) {}

  async nodes(): Promise<Preview[]> {
    return (await this.#previewNodes()).previews;
  }

  async routes(): Promise<Preview[]> {
    const { ctx, flags, terminal } = this.tool;
    const ranges = runs(this.view, 'route') && podRangesOf(flags);
    if (!ranges) return [];
    const { nodesAfter } = await this.#previewNodes();
    terminal.progress('Reading route tables');
    return previewRoutes(ctx, this.view.cloud, nodesAfter, ranges);
  }

  async pools(): Promise<Preview[]> {
    const observer = await viewPools(this.tool, this.view);
    return observer ? previewPools(this.tool.ctx, observer) : [];
  }

  async services(services = this.view.services): Promise<Preview[]> {
    return runs(this.view, 'service') ? previewServices(this.tool.ctx, await this.scope(services)) : [];
  }

  async scope(services: readonly Service[] = this.view.services): Promise<Scope> {
    const { flags, terminal } = this.tool;
    const { nodesAfter: nodes } = await this.#previewNodes();
    terminal.progress('Reading load balancers and security groups');
    const onProgress = (done: number, total: number): void =>
      terminal.progress(`Reading the balancers of Services: ${done} of ${total}`);
    return {
      cloud: this.view.cloud,
      options: balancerOptionsOf(flags),
      services,
      nodes,
      listEndpointSlices: () => list(this.tool, this.view.client, ENDPOINT_SLICES),
      onProgress,
    };
  }

  #previewNodes(): Promise<{ previews: Preview[]; nodesAfter: Node[] }> {
    const { view } = this;
    const { ctx, flags, terminal } = this.tool;
    if (this.#ofNodes) return this.#ofNodes;
    terminal.progress(`Reading the instances of ${view.nodes.length} Nodes`);
    const instances = new InstancesV2(view.cloud, extraLabelsOf(flags));
    return (this.#ofNodes = previewNodes(ctx, view.nodes, {
      instances: runs(view, 'cloud-node') ? instances : undefined,
      checker: runs(view, 'cloud-node-lifecycle') ? new InstanceChecker(view.cloud, instances) : undefined,
      tags: runs(view, 'tagging') ? flags.tags : undefined,
    }));
  }
}
