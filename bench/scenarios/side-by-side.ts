import { writeFile } from 'node:fs/promises';
import { type DialectName, PUBLISHED_POLICIES } from '../../sandbox/cloud/index.ts';
import { runCleanups } from '../../test/support/teardown.ts';
import { drawChart } from '../chart.ts';
import { OUTRIGGER } from '../controllers.ts';
import { compareControllers, EVENTS, type Run, runLifeCycle } from '../life-cycle.ts';
import { atLeast, atMost, type Target } from '../report.ts';
import { type Annotations, Testbed } from '../testbed.ts';

const CHART = new URL('../../docs/performance.svg', import.meta.url);
const NODES = 50;
const SERVICES = 30;
const MAX_MIB = 95;
const NLB = { 'service.beta.kubernetes.io/aws-load-balancer-type': 'nlb' };

export async function classic(): Promise<Target[]> {
  const [ours, best] = await small('aws');
  const title = `${SERVICES} Services and ${NODES} Nodes on emulated AWS, 100 ms a call. Shorter is better.`;
  if (best) await writeFile(CHART, drawChart(title, [ours, best]));
  return budgetsOf(ours);
}

export async function network(): Promise<Target[]> {
  const [ours] = await small('aws', NLB);
  return [atMost(MAX_MIB, 'Peak MiB', ours.peakMiB)];
}

export async function outscale(): Promise<Target[]> {
  const [ours, best] = await small('osc');
  return [...budgetsOf(ours), ...(best ? timesFaster(1, ours, best) : [])];
}

/** The same budgets under each policy that the Go controllers or their installers publish. */
export async function policies(): Promise<Target[]> {
  const targets: Target[] = [];
  for (const dialect of ['aws', 'osc'] as const) {
    for (const policy of PUBLISHED_POLICIES[dialect]) {
      const testbed = await Testbed.create(dialect, policy);
      await testbed.addNodes(NODES);
      const budgets = budgetsOf(await runLifeCycle(testbed, OUTRIGGER, SERVICES));
      targets.push(...budgets.map((target) => ({ ...target, what: `${policy}: ${target.what}` })));
      await runCleanups();
    }
  }
  return targets;
}

export const largeClassic = (): Promise<Target[]> => large('aws', 500);
/** With the Node that joins, these fill a balancer's quota of targets. */
export const largeNetwork = (): Promise<Target[]> => large('aws', 499, NLB);
export const largeOutscale = (): Promise<Target[]> => large('osc', 500);

async function small(dialect: DialectName, annotations?: Annotations): Promise<[Run, Run?]> {
  const testbed = await Testbed.create(dialect);
  await testbed.addNodes(NODES);
  return compareControllers(testbed, SERVICES, annotations);
}

async function large(dialect: DialectName, nodes: number, annotations?: Annotations): Promise<Target[]> {
  const testbed = await Testbed.create(dialect);
  await testbed.addNodes(nodes);
  const [ours, best] = await compareControllers(testbed, 200, annotations);
  if (!best) return [];
  const cpu = EVENTS.map((event) =>
    atMost(1, `Times the peer's CPU: ${event}`, ours[event].cpuSeconds / best[event].cpuSeconds),
  );
  return [...timesFaster(2, ours, best), ...cpu];
}

function timesFaster(limit: number, ours: Run, best: Run): Target[] {
  return EVENTS.map((event) =>
    atLeast(limit, `Times as fast as the peer: ${event}`, best[event].seconds / ours[event].seconds),
  );
}

function budgetsOf(run: Run): Target[] {
  return [
    atMost(8 * SERVICES + 10, 'Calls to create', run.create.calls),
    atMost(SERVICES + 5, 'Calls for a join', run.join.calls),
    atMost(SERVICES + 15, 'Calls for a restart', run.restart.calls),
    atMost(0, 'Writes for a restart', run.restart.writes),
    atMost(3 * SERVICES + 10, 'Calls to delete', run.delete.calls),
    atMost(MAX_MIB, 'Peak MiB', run.peakMiB),
  ];
}
