import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { type ControllerUnderTest, OUTRIGGER, peersOn } from './controllers.ts';
import type { Machine } from './emulator/control-api.ts';
import { measure, type Measurement, measureStart } from './measure.ts';

import { formatNumber, printTable } from './report.ts';
import { type Annotations, serviceNames, type Testbed } from './testbed.ts';
import { peakMiB } from './usage.ts';

/** For this long after its start, Outrigger does not believe that anything is gone. */
const READ_LAG_MS = 15_000;

export const EVENTS = ['create', 'join', 'restart', 'delete'] as const;

export interface Run extends Record<(typeof EVENTS)[number], Measurement> {
  readonly name: string;
  readonly peakMiB: number;
}

/**
 * Creates Services, joins a Node, restarts the controller and deletes them, leaving the testbed as it was.
 */
export async function runLifeCycle(
  testbed: Testbed,
  controller: ControllerUnderTest,
  services: number,
  annotations: Annotations = {},
): Promise<Run> {
  const names = serviceNames(services);
  const before = await testbed.emulator('resourceCounts');
  const [first] = await measureStart(testbed, () => controller.start(testbed));
  const create = await measure(testbed, first, () => testbed.createServices(names, () => annotations));
  assert.equal(await testbed.emulator('balancers'), services);

  let joined: Machine[] = [];
  const join = await measure(testbed, first, async () => (joined = await testbed.joinNode(services)));
  const firstPeak = peakMiB(first);
  await first.stop();

  const [second, restart] = await measureStart(testbed, () => controller.start(testbed));
  if (controller === OUTRIGGER) await sleep(READ_LAG_MS);
  const deletion = await measure(testbed, second, () => testbed.deleteServices(names));
  assert.equal(await testbed.emulator('balancers'), 0);
  // Check for leaks: a low call count means nothing if resources are left behind.
  if (controller === OUTRIGGER) assert.deepEqual(await testbed.emulator('resourceCounts'), before);
  const peak = Math.max(firstPeak, peakMiB(second));
  await second.stop();
  await testbed.removeNodes(joined);
  return { name: controller.name, create, join, restart, delete: deletion, peakMiB: peak };
}

/** Runs Outrigger and then the peer through the life cycle, prints all runs, and gives ours and the peer's best. */
export async function compareControllers(
  testbed: Testbed,

  services: number,
  annotations?: Annotations,
): Promise<[ours: Run, best?: Run]> {
  const runs: [Run, ...Run[]] = [await runLifeCycle(testbed, OUTRIGGER, services, annotations)];
  for (const peer of peersOn(testbed.clusterInfo.cloud.dialect))
    runs.push(await runLifeCycle(testbed, peer, services, annotations));

  const [ours, ...theirs] = runs;
  const best = theirs.length > 0 ? bestOf(theirs) : undefined;
  if (best) runs.push(best);
  const rows = EVENTS.flatMap((event) =>
    runs.map((run) => {
      const cell = (field: 'calls' | 'seconds' | 'cpuSeconds'): string =>
        withRatio(run[event][field], run === ours ? undefined : ours[event][field]);
      const { writes, emulatorCpuSeconds } = run[event];
      return [
        event,
        run.name,
        cell('calls'),
        writes,
        cell('seconds'),
        cell('cpuSeconds'),
        emulatorCpuSeconds,
      ];
    }),
  );
  printTable(['Event', 'Controller', 'Calls', 'Writes', 'Seconds', 'CPU s', 'Emulator CPU s'], rows);
  printTable(
    ['Controller', 'Peak MiB'],
    runs.map((run) => [run.name, withRatio(run.peakMiB, run === ours ? undefined : ours.peakMiB)]),
  );
  return [ours, best];
}

/** The lowest of each figure, whichever run it comes from. */
function bestOf(runs: readonly Run[]): Run {
  const lowest = (event: (typeof EVENTS)[number]): Measurement => {
    const least = (field: 'calls' | 'writes' | 'seconds' | 'cpuSeconds'): number =>
      Math.min(...runs.map((run) => run[event][field]));
    const fastest = runs.map((run) => run[event]).reduce((a, b) => (b.seconds < a.seconds ? b : a));
    return { ...fastest, calls: least('calls'), writes: least('writes'), cpuSeconds: least('cpuSeconds') };
  };
  return {
    name: runs[0]?.name.replace(/,.*/, ' at its best') ?? '',
    create: lowest('create'),
    join: lowest('join'),
    restart: lowest('restart'),
    delete: lowest('delete'),
    peakMiB: Math.min(...runs.map(({ peakMiB }) => peakMiB)),
  };
}

function withRatio(value: number, ours: number | undefined): string {
  return ours ? `${formatNumber(value)} (${(value / ours).toFixed(1)}×)` : formatNumber(value);
}
