import { writeFile } from 'node:fs/promises';
import { runCleanups } from '../../test/support/teardown.ts';
import { drawChart } from '../chart.ts';
import { DEFAULT_PEER, TUNED_PEER, WIDE_PEER } from '../controllers.ts';
import { compareControllers } from '../life-cycle.ts';
import { atLeast, atMost, type Target } from '../report.ts';
import { Testbed } from '../testbed.ts';

const CHART = new URL('../../docs/performance.svg', import.meta.url);
const NODES = 50;
const SERVICES = 30;
const NLB = { 'service.beta.kubernetes.io/aws-load-balancer-type': 'nlb' };

export async function classic(): Promise<Target[]> {
  const testbed = await Testbed.create();
  await testbed.addNodes(NODES);
  const runs = await compareControllers(testbed, [TUNED_PEER, DEFAULT_PEER], SERVICES);
  const title = `${SERVICES} Services and ${NODES} Nodes on emulated AWS, 100 ms a call. Shorter is better.`;
  if (runs.length > 1) await writeFile(CHART, drawChart(title, runs));

  const [ours] = runs;
  return [
    atMost(8 * SERVICES + 10, 'Calls to create', ours.create.calls),
    atMost(SERVICES + 5, 'Calls for a join', ours.join.calls),
    atMost(SERVICES + 15, 'Calls for a restart', ours.restart.calls),
    atMost(0, 'Writes for a restart', ours.restart.writes),
    atMost(3 * SERVICES + 10, 'Calls to delete', ours.delete.calls),
    atMost(110, 'Peak MiB', ours.peakMiB),
  ];
}

export async function network(): Promise<Target[]> {
  const testbed = await Testbed.create();
  await testbed.addNodes(NODES);
  await compareControllers(testbed, [TUNED_PEER, DEFAULT_PEER], SERVICES, NLB);
  return [];
}

/** The Go peer supports only AWS, so Outrigger runs alone. */
export async function outscale(): Promise<Target[]> {
  const testbed = await Testbed.create('osc');
  await testbed.addNodes(NODES);
  await compareControllers(testbed, [], SERVICES);
  return [];
}

/** NLBs and Outscale at the size of `large`. These have no performance targets. */
export async function largeOthers(): Promise<Target[]> {
  const aws = await Testbed.create();
  // With the one that joins, they fill a balancer's quota of targets.
  await aws.addNodes(499);
  await compareControllers(aws, [], 200, NLB);
  await runCleanups();
  const osc = await Testbed.create('osc');
  await osc.addNodes(500);
  await compareControllers(osc, [], 200);
  return [];
}

/** With its defaults the peer would need a quarter of an hour. */
export async function large(): Promise<Target[]> {
  const testbed = await Testbed.create();
  await testbed.addNodes(500);
  const [ours, tuned] = await compareControllers(testbed, [TUNED_PEER, WIDE_PEER], 200);
  if (!tuned) return [];
  return (['create', 'join', 'delete'] as const).map((event) =>
    atLeast(3, `Times faster than the tuned peer: ${event}`, tuned[event].seconds / ours[event].seconds),
  );
}
