import { UserError } from '../../base/errors.ts';
import { formatList } from '../../base/lists.ts';
import { CACHED } from '../../cloud/inventory/list-cache.ts';
import { SERVICES } from '../../kube/objects.ts';
import { OrphanSearch } from '../../loadbalancer/gc/orphan-search.ts';
import type { NodeSet } from '../../loadbalancer/observe/inputs.ts';
import { readNodeSet } from '../../loadbalancer/observe/node-set.ts';
import { boolean, duration } from '../flags/types.ts';
import { counted, type Line } from '../output/terminal.ts';
import { list, viewCluster, viewPools, type ClusterView } from './cluster-view.ts';
import {
  evidenceLines,
  findingsJson,
  reportDeletions,
  retainedLines,
  type Listing,
} from './orphan-report.ts';
import { searchStrays } from './stray-instances.ts';
import {
  commandOf,
  CONTEXT_FLAG,
  EXIT,
  OUTPUT_FLAG,
  TOOL_GROUP,
  type Result,
  type ToolContext,
} from './tool.ts';

export const ORPHANS_FLAGS = {
  delete: {
    group: TOOL_GROUP,
    type: boolean,
    default: 'false',
    help: 'Delete the orphans, after asking. Each is checked again first.',
  },
  yes: { group: TOOL_GROUP, short: 'y', type: boolean, default: 'false', help: 'With --delete, do not ask.' },
  wait: {
    group: TOOL_GROUP,
    type: duration,
    default: '2m',
    help: 'With --delete, how long to wait for a deleted balancer to let go of its groups.',
  },
  ...CONTEXT_FLAG,
  ...OUTPUT_FLAG,
} as const;

export const orphans = commandOf({
  name: 'orphans',
  help: "List this cluster's balancers, target groups, security groups and rules whose Service is gone, and instances whose Machine is.",
  exitCodes: '0 if no orphan is left, 2 if some are, 1 for an error or a deletion that failed.',
  flags: ORPHANS_FLAGS,
  async run(tool, own) {
    const { ctx, terminal } = tool;
    if (own.yes && !own.delete) throw new UserError('--yes needs --delete.');
    const view = await viewCluster(tool);
    if (own.yes && view.client.context !== undefined && !own.context && !tool.flags.kubeconfig)
      throw new UserError(
        '--yes does not rely on the current context, which may have changed. Add --context or --kubeconfig.',
      );
    terminal.progress('Reading load balancers and security groups');
    const nodeSet = await readNodeSet(ctx, view.cloud, view.nodes, CACHED);
    const search = new OrphanSearch(view.cloud, nodeSet, () => list(tool, view.client, SERVICES));
    const ofServices = await search.find(ctx);
    const strays = await searchStrays(ctx, await viewPools(tool, view));
    const found = [...ofServices.orphans, ...strays.orphans];
    const findings = {
      ...ofServices,
      orphans: found,
      unproven: [...ofServices.unproven, ...strays.unproven],
    };
    if (found.length > 0) await checkSameCluster(tool, view, nodeSet, own.yes);
    const listing = listingOf(findings);
    if (!own.delete || found.length === 0) return listing;

    // With JSON output, the list goes to stderr with the prompt.
    await (own.output === 'json' ? terminal.printToStderr(listing.lines) : terminal.print(listing.lines));
    const question = `Delete ${counted(found.length, 'resource')} of cluster ${view.cloud.cluster.id} for good?`;
    if (!own.yes && !(await terminal.confirm(question, process.stdin)))
      return { ...listing, lines: [['Nothing was deleted. In a script, add --yes.']] };
    const result = await reportDeletions(
      terminal,
      [search.delete(ctx, ofServices.orphans, own.wait, tool.log), ...strays.deletions],
      found.length,
    );
    return { ...result, json: { ...listing.json, ...result.json } };
  },
});

/** Against another cluster's list of Services, every balancer looks like an orphan. */
async function checkSameCluster(
  { ctx, terminal }: ToolContext,
  { cloud, nodes }: ClusterView,
  { members }: NodeSet,
  isUnattended: boolean,
): Promise<void> {
  const { cluster } = cloud;
  if (members.some(({ location }) => location.kind === 'found' && cluster.owns(location.instance.tags)))
    return;
  if (nodes.length === 0) {
    const instances = isUnattended ? await cloud.inventory.instances.all(ctx, CACHED) : [];
    const running = instances.filter(({ state, tags }) => state === 'running' && cluster.owns(tags));
    if (running.length > 0) {
      throw new UserError(
        `This API server has no Node, yet cluster ${cluster.id} still runs on ${formatList(running.map(({ id }) => id))}, ` +
          'so its Services may be elsewhere. Check --kubeconfig or --context. To delete all the same, leave out --yes.',
      );
    }
    const warning = ` No Node shows that this is the API server of cluster ${cluster.id}: check --kubeconfig.`;
    return terminal.printToStderr([[['yellow', 'warning:'], warning]]);
  }
  throw new UserError(
    `No Node has an instance that is tagged for cluster ${cluster.id}, so these may be another cluster's ` +
      'Services. Check --kubeconfig and the cluster ID. If the machines are gone, delete their Nodes first.',
  );
}

function listingOf(findings: Listing): Result {
  const { orphans: found, unproven, retained } = findings;
  const verdict: Line = [
    found.length > 0 ? ['bold', `${counted(found.length, 'orphan')}.`] : ['green', 'No orphans.'],
  ];
  const caveat = `${unproven.length} unproven: --delete never touches these. Check them, and delete them by hand.`;
  return {
    exitCode: found.length > 0 ? EXIT.found : EXIT.clean,
    lines: [
      ...evidenceLines(findings),
      ...retainedLines('Retained on purpose, and never deleted here:', retained),
      verdict,
      ...(unproven.length > 0 ? [[caveat]] : []),
    ],
    json: findingsJson(findings),
  };
}
