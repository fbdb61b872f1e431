import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { type ControllerUnderTest, OUTRIGGER } from './controllers.ts';
import type { Machine } from './emulator/control-api.ts';
import { measure, type Measurement, measureStart } from './measure.ts';
import { OPTIONS } from './options.ts';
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

/** Runs Outrigger and then each peer through the life cycle, and prints them side by side. */
export async function compareControllers(
  testbed: Testbed,
  peers: readonly ControllerUnderTest[],
  services: number,
  annotations?: Annotations,
): Promise<[Run, ...Run[]]> {
  const runs: [Run, ...Run[]] = [await runLifeCycle(testbed, OUTRIGGER, services, annotations)];
  for (const peer of OPTIONS.alone ? [] : peers)
    runs.push(await runLifeCycle(testbed, peer, services, annotations));

  const [ours] = runs;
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
  return runs;
}

function withRatio(value: number, ours: number | undefined): string {
  return ours ? `${formatNumber(value)} (${(value / ours).toFixed(1)}×)` : formatNumber(value);
}
