import type { Context } from '../base/context.ts';
import { UserError } from '../base/errors.ts';
import { type Preview, type PreviewStep, remarks } from '../base/preview.ts';
import { isCapabilityOff } from '../cloud/calls/cloud-error.ts';
import type { Cloud } from '../cloud/cloud.ts';
import { CACHED } from '../cloud/inventory/list-cache.ts';
import { locate } from '../cloud/locate.ts';
import type { RouteTable } from '../cloud/model/resources.ts';
import { cluesOf, type Node, nodeCondition } from '../kube/objects.ts';
import { planNetworkCondition } from './network-condition.ts';
import type { PodRanges } from './pod-ranges.ts';
import { chooseTables, getsRoutes, planNodeRoutes, planStaleRoutes, type RouteStep } from './route-plan.ts';

/** What the route controller would do. */
export async function previewRoutes(
  ctx: Context,
  cloud: Cloud,
  nodes: readonly Node[],
  ranges: PodRanges,
): Promise<Preview[]> {
  const routed = nodes.filter((node) => getsRoutes(node, ranges));
  const locationOf = await locate(ctx, cloud, routed.map(cluesOf), CACHED);
  const problem = (reason: string, message: string): Preview[] => [
    { kind: 'Routes', name: 'of all Nodes', steps: [], remarks: remarks('problem', [{ reason, message }]) },
  ];
  const capability = cloud.inventory.capabilities().get('routes');
  if (capability?.state === 'off')
    return problem('FailedToCreateRoute', `The capability routes is off: ${capability.remedy}.`);
  let all: ReadonlyMap<string, RouteTable>;
  let tables: RouteTable[];
  try {
    all = await cloud.inventory.routeTables.read(ctx, CACHED);
    tables = chooseTables(all, cloud);
  } catch (error) {
    if (isCapabilityOff(error)) return problem('FailedToCreateRoute', error.message);
    if (error instanceof UserError) return problem(error.reason, error.message);
    throw error;
  }

  const shown = (step: RouteStep): PreviewStep => describe(step, all);
  const ofNodes = routed.map((node): Preview => {
    const { steps, obstacles, isRunning } = planNodeRoutes(node, locationOf(cluesOf(node)), tables, ranges);
    const reports = isRunning || obstacles.length > 0;
    return {
      kind: 'Routes',
      name: `of ${node.metadata.name}`,
      steps: [...steps.map(shown), ...(reports ? conditionStep(node, obstacles, isRunning) : [])],
      remarks: obstacles.map((message) => ({ level: 'problem', reason: 'FailedToCreateRoute', message })),
    };
  });
  const stale = planStaleRoutes(nodes, tables, ranges).map(shown);
  return [...ofNodes, { kind: 'Routes', name: 'of no Node', steps: stale, remarks: [] }];
}

function describe(action: RouteStep, tables: ReadonlyMap<string, RouteTable>): PreviewStep {
  if (action.kind === 'disable-source-dest-check') {
    const resource = `instance ${action.target.instanceId}`;
    return { action, change: { resource, part: 'source/destination check', before: 'on', after: 'off' } };
  }
  const { tableId, destination } = action;
  const about = { resource: `route table ${tableId}`, part: 'route' };
  if (action.kind === 'create-route') {
    const after = `${destination} to ${action.target.instanceId}`;
    return { action: { ...action }, change: { ...about, after } };
  }
  const route = tables.get(tableId)?.routes.find((each) => each.destination === destination);
  const isLive = route?.blackhole === false;
  const before = `${destination} to ${isLive ? (route.instanceId ?? route.interfaceId) : 'nowhere'}`;
  return { action: { ...action }, change: { ...about, before }, disruptive: isLive };
}

function conditionStep(node: Node, obstacles: readonly string[], isRefused: boolean): PreviewStep[] {
  const condition = planNetworkCondition(node, obstacles, isRefused);
  if (!condition) return [];
  const present = nodeCondition(node, 'NetworkUnavailable');
  return [
    {
      action: { kind: 'set-condition', condition },
      change: {
        resource: 'Node',
        part: `condition ${condition.type}`,
        before: present && `${present.status} (${present.reason})`,
        after: `${condition.status} (${condition.reason})`,
      },
      bookkeeping: present?.status === condition.status,
    },
  ];
}
