import type { Program } from '../sandbox/processes/program.ts';
import type { Tally } from './emulator/desk.ts';
import { OPTIONS } from './options.ts';
import { secondsFor, until } from './pacing.ts';
import type { Stage } from './stage.ts';
import { cpuSeconds } from './usage.ts';

/** A cloud that has had no call for this long has had all that an event causes. */
const SILENCE_MS = 2500;

export interface Measurement extends Tally {
  readonly seconds: number;
  readonly cpuSeconds: number;
}

export async function untilSilent({ emulator }: Stage): Promise<Tally> {
  await until('the calls to end', async () => (await emulator('silentMs')) > SILENCE_MS);
  const tally = await emulator('tally');
  if (OPTIONS.calls) console.error(`  ${JSON.stringify(tally.byAction)}`);
  return tally;
}

/** Times `event`. Calls and CPU count until the cloud falls silent, so that work done late is not free. */
export async function measure(
  stage: Stage,
  controller: Program,
  event: () => Promise<unknown>,
): Promise<Measurement> {
  await stage.emulator('reset');
  const cpuBefore = cpuSeconds(controller);
  const seconds = await secondsFor(event);
  const tally = await untilSilent(stage);
  return { ...tally, seconds, cpuSeconds: cpuSeconds(controller) - cpuBefore };
}

/** Nothing shows when a converged cluster has been checked, so this is timed from launch to the last call. */
export async function measureStart<Controller extends Program>(
  stage: Stage,
  start: () => Promise<Controller>,
): Promise<[Controller, Measurement]> {
  await stage.emulator('reset');
  const startedAt = performance.now();
  const controller = await start();
  const workingAt = performance.now();
  await until('the first calls', () => performance.now() - workingAt > SILENCE_MS);
  const tally = await untilSilent(stage);
  const seconds = (performance.now() - tally.silentMs - startedAt) / 1000;
  return [controller, { ...tally, seconds, cpuSeconds: cpuSeconds(controller) }];
}
