import { setTimeout as sleep } from 'node:timers/promises';
import { Outrigger } from '../outrigger.ts';
import { atMost, printTable, type Target } from '../report.ts';
import { serviceNames, Testbed } from '../testbed.ts';

const REPEATS = 5;
/** Long enough for a standby to have started up, and for its first reads to be too old to keep. */
const STANDBY_MS = 5000;

export async function startUp(): Promise<Target[]> {
  const testbed = await Testbed.create();
  await testbed.addNodes(50);
  let leader = await Outrigger.start(testbed);
  await testbed.createServices(serviceNames(30));

  const starts: number[] = [];
  const handovers: number[] = [];
  for (let repeat = 0; repeat < REPEATS; repeat++) {
    await leader.stop();
    const first = await Outrigger.launch(testbed);
    starts.push(((await first.logged('controllers started')) - first.launchedAt) / 1000);

    leader = await Outrigger.launch(testbed);
    await sleep(STANDBY_MS);
    const stoppedAt = Date.now();
    await first.stop();
    handovers.push(((await leader.logged('controllers started')) - stoppedAt) / 1000);
  }

  printTable(
    ['Seconds', ...starts.map((_, index) => `Run ${index + 1}`)],
    [
      ['Start', ...starts],
      ['Handover', ...handovers],
    ],
  );
  return [
    atMost(1, 'Seconds from launch until the queues start, median', median(starts)),
    atMost(1, "Seconds from SIGTERM until the standby's queues start, median", median(handovers)),
  ];
}

function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? NaN;
}
