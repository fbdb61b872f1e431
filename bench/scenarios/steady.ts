import type { Machine } from '../emulator/control-api.ts';
import { measure } from '../measure.ts';
import { heartbeat } from '../nodes.ts';
import { Outrigger } from '../outrigger.ts';
import { inParallel, atFixedRate } from '../timing.ts';
import { atMost, printTable, type Target } from '../report.ts';
import { serviceNames, Testbed } from '../testbed.ts';
import { residentMiB } from '../usage.ts';

const IDLE_MINUTES = 10;
const CHURN_MINUTES = 15;
const ROUNDS_PER_MINUTE = 12;
const WRITE_SERIES = /^apiserver_request_total{.*verb="(POST|PUT|PATCH|APPLY|DELETE)".*} (\d+)$/;

export async function idle(): Promise<Target[]> {
  const testbed = await Testbed.create();
  const machines = await testbed.addNodes(1000, { tainted: true, realistic: true });
  const builder = await Outrigger.start(testbed);
  await builder.logged('node initialised', machines.length);
  await measure(testbed, builder, () => testbed.createServices(serviceNames(100)));
  await builder.stop();
  const beat = ({ name }: Machine): Promise<unknown> => testbed.kube.patchStatus('nodes', name, heartbeat());

  // With resync off, any reconcile must have been caused by a heartbeat.
  const withoutResync = await startSettled(testbed, '--cloud-resync-period=0');
  const reconcilesBefore = await withoutResync.metric('workqueue_adds_total');
  await measure(testbed, withoutResync, () => inParallel(machines, beat));
  const reconciles = (await withoutResync.metric('workqueue_adds_total')) - reconcilesBefore;
  await withoutResync.stop();

  const outrigger = await startSettled(testbed);
  const writesBefore = await kubernetesWrites(testbed);
  const beats = Array.from({ length: IDLE_MINUTES }, () => machines).flat();
  const { calls, seconds, cpuSeconds } = await measure(testbed, outrigger, () =>
    atFixedRate(beats.length, 60_000 / machines.length, async (index) => beats[index] && beat(beats[index])),
  );
  const writes = (await kubernetesWrites(testbed)) - writesBefore - beats.length;
  printTable(
    ['Seconds', 'Heartbeats', 'Cloud calls', 'CPU s', 'Resident MiB'],
    [[seconds, beats.length, calls, cpuSeconds, residentMiB(outrigger)]],
  );
  return [
    atMost(40, 'Cloud calls a minute', (60 * calls) / seconds),
    atMost(0, 'Kubernetes writes but the Lease, or heartbeats not counted', Math.abs(writes)),
    atMost(0, 'Reconciles for 1,000 heartbeats', reconciles),
  ];
}

/** Every 5 s, five of 200 Nodes and two of 30 Services are replaced. */
export async function churn(): Promise<Target[]> {
  const testbed = await Testbed.create();
  const outrigger = await Outrigger.start(testbed);
  const nodeOptions = { tainted: true, realistic: true };
  const machines = await testbed.addNodes(200, nodeOptions);
  const names = serviceNames(30);
  await testbed.createServices(names);

  const samples: number[] = [];
  await atFixedRate(CHURN_MINUTES * ROUNDS_PER_MINUTE, 60_000 / ROUNDS_PER_MINUTE, async (round) => {
    const newNames = serviceNames(2, `round-${round}`);
    machines.push(...(await testbed.addNodes(5, nodeOptions)));
    await testbed.removeNodes(machines.splice(0, 5));
    await Promise.all([testbed.createServices(newNames), testbed.deleteServices(names.splice(0, 2))]);
    names.push(...newNames);
    samples.push(residentMiB(outrigger));
    // Or the emulator's log of calls would grow without end.
    await testbed.emulator('reset');
  });

  const meanOf = (from: number, to: number): number => {
    const span = samples.slice(from * ROUNDS_PER_MINUTE, to * ROUNDS_PER_MINUTE);
    return span.reduce((sum, sample) => sum + sample) / span.length;
  };
  const starts = [0, 3, 6, 9, 12];
  printTable(
    ['Minutes', ...starts.map((start) => `${start} to ${start + 3}`)],
    [['Mean resident MiB', ...starts.map((start) => meanOf(start, start + 3))]],
  );
  return [
    atMost(1.05, 'Memory in the last three minutes, over minutes 3 to 6', meanOf(12, 15) / meanOf(3, 6)),
  ];
}

async function startSettled(testbed: Testbed, ...args: string[]): Promise<Outrigger> {
  const outrigger = await Outrigger.start(testbed, ...args);
  await measure(testbed, outrigger, () => Promise.resolve());
  return outrigger;
}

/** As the API server counts them, from all clients. */
async function kubernetesWrites({ kube }: Testbed): Promise<number> {
  const series = (await kube.request<string>('GET', '/metrics')).split('\n');
  return series
    .filter((line) => !line.includes('resource="leases"'))
    .reduce((sum, line) => sum + Number(WRITE_SERIES.exec(line)?.[2] ?? 0), 0);
}
