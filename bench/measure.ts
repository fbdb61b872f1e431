import type { Program } from '../sandbox/processes/program.ts';
import type { CallStats } from './emulator/control-api.ts';
import { OPTIONS } from './options.ts';
import { secondsFor, until } from './timing.ts';
import type { Testbed } from './testbed.ts';
import { cpuSeconds } from './usage.ts';

/** An event counts as fully handled once the cloud has received no call for this long. */
const IDLE_MS = 2500;

export interface Measurement extends CallStats {
  readonly seconds: number;
  readonly cpuSeconds: number;
}

export async function untilIdle(testbed: Testbed): Promise<CallStats> {
  await until('the calls to end', async () => (await testbed.emulator('idleMs')) > IDLE_MS);
  return callStatsOf(testbed);
}

export async function callStatsOf({ emulator }: Testbed): Promise<CallStats> {
  const callStats = await emulator('callStats');
  if (OPTIONS.calls) console.error(`  ${JSON.stringify(callStats.byAction)}`);
  return callStats;
}

/** Times `event`. Calls and CPU are counted until the cloud is idle, so that deferred work is included. */
export async function measure(
  testbed: Testbed,
  controller: Program,
  event: () => Promise<unknown>,
): Promise<Measurement> {
  await testbed.emulator('reset');
  const cpuBefore = cpuSeconds(controller);
  const seconds = await secondsFor(event);
  const callStats = await untilIdle(testbed);
  return { ...callStats, seconds, cpuSeconds: cpuSeconds(controller) - cpuBefore };
}

/**
 * A controller gives no signal when it has finished checking a converged cluster, so this is timed from
 * launch to its last call.
 */
export async function measureStart<Controller extends Program>(
  testbed: Testbed,
  start: () => Promise<Controller>,
): Promise<[Controller, Measurement]> {
  await testbed.emulator('reset');
  const startedAt = performance.now();
  const controller = await start();
  const workingAt = performance.now();
  await until('the first calls', () => performance.now() - workingAt > IDLE_MS);
  const callStats = await untilIdle(testbed);
  const seconds = (performance.now() - callStats.idleMs - startedAt) / 1000;
  return [controller, { ...callStats, seconds, cpuSeconds: cpuSeconds(controller) }];
}
