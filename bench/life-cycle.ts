import assert from 'node:assert/strict';
import { type Contender, OUTRIGGER } from './contenders.ts';
import type { Machine } from './emulator/desk.ts';
import { measure, type Measurement, measureStart } from './measure.ts';
import { OPTIONS } from './options.ts';
import { figure, printTable } from './report.ts';
import { type Annotations, serviceNames, type Stage } from './stage.ts';
import { peakMiB } from './usage.ts';

export const EVENTS = ['create', 'join', 'restart', 'delete'] as const;

export interface Run extends Record<(typeof EVENTS)[number], Measurement> {
  readonly name: string;
  readonly peakMiB: number;
}

/** Creates Services, joins a Node, restarts the controller and deletes them, and leaves the stage as it was. */
export async function runLifeCycle(
  stage: Stage,
  contender: Contender,
  services: number,
  annotations: Annotations = {},
): Promise<Run> {
  const names = serviceNames(services);
  const before = await stage.emulator('leftovers');
  const [first] = await measureStart(stage, () => contender.start(stage));
  const create = await measure(stage, first, () => stage.createServices(names, () => annotations));
  assert.equal(await stage.emulator('balancers'), services);

  let joined: Machine[] = [];
  const join = await measure(stage, first, async () => (joined = await stage.joinNode(services)));
  const firstPeak = peakMiB(first);
  await first.stop();

  const [second, restart] = await measureStart(stage, () => contender.start(stage));
  const deletion = await measure(stage, second, () => stage.deleteServices(names));
  assert.equal(await stage.emulator('balancers'), 0);
  // Saving calls by leaving things behind would be no saving.
  if (contender === OUTRIGGER) assert.deepEqual(await stage.emulator('leftovers'), before);
  const peak = Math.max(firstPeak, peakMiB(second));
  await second.stop();
  await stage.removeNodes(joined);
  return { name: contender.name, create, join, restart, delete: deletion, peakMiB: peak };
}

/** Runs Outrigger and then each peer through the life cycle, and prints them side by side. */
export async function race(
  stage: Stage,
  peers: readonly Contender[],
  services: number,
  annotations?: Annotations,
): Promise<[Run, ...Run[]]> {
  const runs: [Run, ...Run[]] = [await runLifeCycle(stage, OUTRIGGER, services, annotations)];
  for (const peer of OPTIONS.alone ? [] : peers)
    runs.push(await runLifeCycle(stage, peer, services, annotations));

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
  return ours ? `${figure(value)} (${(value / ours).toFixed(1)}×)` : figure(value);
}
