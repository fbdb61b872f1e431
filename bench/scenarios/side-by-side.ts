import { writeFile } from 'node:fs/promises';
import { drawChart } from '../chart.ts';
import { DEFAULT_PEER, TUNED_PEER } from '../contenders.ts';
import { race } from '../life-cycle.ts';
import { atLeast, atMost, type Target } from '../report.ts';
import { Stage } from '../stage.ts';

const CHART = new URL('../../docs/performance.svg', import.meta.url);
const NODES = 50;
const SERVICES = 30;

export async function classic(): Promise<Target[]> {
  const stage = await Stage.set();
  await stage.addNodes(NODES);
  const runs = await race(stage, [TUNED_PEER, DEFAULT_PEER], SERVICES);
  const title = `${SERVICES} Services and ${NODES} Nodes on emulated AWS, 100 ms a call. Shorter is better.`;
  if (runs.length > 1) await writeFile(CHART, drawChart(title, runs));

  const [ours] = runs;
  return [
    atMost(7 * SERVICES + 10, 'Calls to create', ours.create.calls),
    atMost(SERVICES + 5, 'Calls for a join', ours.join.calls),
    atMost(SERVICES + 15, 'Calls for a restart', ours.restart.calls),
    atMost(0, 'Writes for a restart', ours.restart.writes),
    atMost(3 * SERVICES + 10, 'Calls to delete', ours.delete.calls),
    atMost(110, 'Peak MiB', ours.peakMiB),
  ];
}

export async function network(): Promise<Target[]> {
  const stage = await Stage.set();
  await stage.addNodes(NODES);
  const annotations = { 'service.beta.kubernetes.io/aws-load-balancer-type': 'nlb' };
  await race(stage, [TUNED_PEER, DEFAULT_PEER], SERVICES, annotations);
  return [];
}

/** The peer knows only AWS. */
export async function outscale(): Promise<Target[]> {
  const stage = await Stage.set('osc');
  await stage.addNodes(NODES);
  await race(stage, [], SERVICES);
  return [];
}

/** With its defaults the peer would need a quarter of an hour. */
export async function large(): Promise<Target[]> {
  const stage = await Stage.set();
  await stage.addNodes(500);
  const [ours, tuned] = await race(stage, [TUNED_PEER], 200);
  if (!tuned) return [];
  return (['create', 'join', 'delete'] as const).map((event) =>
    atLeast(3, `Times faster than the tuned peer: ${event}`, tuned[event].seconds / ours[event].seconds),
  );
}
