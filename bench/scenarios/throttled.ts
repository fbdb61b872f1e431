import { setTimeout as sleep } from 'node:timers/promises';
import { runCleanups } from '../../test/support/teardown.ts';
import { callStatsOf, measure, measureStart } from '../measure.ts';
import { Outrigger } from '../outrigger.ts';
import { inParallel, secondsFor } from '../timing.ts';
import { atMost, printTable, type Target } from '../report.ts';
import { serviceNames, Testbed } from '../testbed.ts';

const SERVICES = 200;
/** The buckets of RegisterInstancesWithLoadBalancer and DeleteLoadBalancer, which every Service needs once. */
const FLOOR_SECONDS = { join: (SERVICES - 20) / 4, delete: (SERVICES - 20) / 3 };

const HEAD_START_MS = 5000;
const REPLACEMENT = {
  'service.beta.kubernetes.io/aws-load-balancer-internal': 'true',
  'outrigger.ccm/replace': 'true',
};

interface PacedEvent extends Record<'calls' | 'throttled' | 'seconds' | 'floor', number> {
  readonly event: string;
}

export async function buckets(): Promise<Target[]> {
  const names = serviceNames(SERVICES);
  const testbed = await convergedWithRateLimits(500, names);
  const [outrigger] = await measureStart(testbed, () => Outrigger.start(testbed));
  const join = await measure(testbed, outrigger, () => testbed.joinNode(SERVICES));
  const deletion = await measure(testbed, outrigger, () => testbed.deleteServices(names));

  const events = [
    { event: 'join', floor: FLOOR_SECONDS.join, ...join },
    { event: 'delete', floor: FLOOR_SECONDS.delete, ...deletion },
  ];
  printEvents(events);
  return [...events.flatMap(pacingTargets), atMost(3 * SERVICES + 10, 'Calls to delete', deletion.calls)];
}

/** All Services ask for an internal balancer at once. AWS then creates one in five seconds, and a Node joins meanwhile. */
export async function replacements(): Promise<Target[]> {
  const names = serviceNames(SERVICES);
  const testbed = await convergedWithRateLimits(500, names);
  const [outrigger] = await measureStart(testbed, () => Outrigger.start(testbed));
  await testbed.emulator('reset');
  await inParallel(names, (name) =>
    testbed.kube.patch('services', name, { metadata: { annotations: REPLACEMENT } }),
  );
  await sleep(HEAD_START_MS);

  const initialised = secondsFor(() => outrigger.logged('node initialised'));
  const seconds = await secondsFor(() => testbed.joinNode(SERVICES, { tainted: true }));
  const { calls, throttled } = await callStatsOf(testbed);
  const successors = (await testbed.emulator('balancers')) - SERVICES;
  printTable(
    ['Calls', 'Throttled', 'Successors so far', 'Seconds to join'],
    [[calls, throttled, successors, seconds]],
  );
  return [
    atMost(1, 'Seconds until the Node is initialised', await initialised),
    ...pacingTargets({ event: 'join', calls, throttled, seconds, floor: FLOOR_SECONDS.join }),
  ];
}

/** Outrigger is not told of the limit, and meets it while it starts or creates. */
export async function outscaleLimits(): Promise<Target[]> {
  const events: PacedEvent[] = [];
  for (const perSecond of [5, 20]) {
    const testbed = await Testbed.create('osc');
    await testbed.addNodes(50);
    await testbed.emulator('limitAccount', perSecond);
    const [outrigger] = await measureStart(testbed, () => Outrigger.start(testbed));
    const create = await measure(testbed, outrigger, () => testbed.createServices(serviceNames(30)));
    // Health is read after the address is published, so the time is that of the last call.
    const floor = (create.calls - create.throttled - perSecond) / perSecond;
    events.push({
      ...create,
      event: `create at ${perSecond} calls a second`,
      seconds: create.busySeconds,
      floor,
    });
    await runCleanups();
  }
  printEvents(events);
  return events.flatMap(pacingTargets);
}

function printEvents(events: readonly PacedEvent[]): void {
  printTable(
    ['Event', 'Calls', 'Throttled', 'Seconds', 'Floor'],
    events.map(({ event, calls, throttled, seconds, floor }) => [event, calls, throttled, seconds, floor]),
  );
}

function pacingTargets({ event, calls, throttled, seconds, floor }: PacedEvent): Target[] {
  return [
    atMost(1.2, `Times the floor: ${event}`, seconds / floor),
    atMost(5, `Percent throttled: ${event}`, (100 * throttled) / calls),
  ];
}

export async function restart(): Promise<Target[]> {
  const testbed = await convergedWithRateLimits(50, serviceNames(500));
  const seconds = await secondsFor(async () => {
    await Outrigger.start(testbed);
    await testbed.createServices(['newcomer']);
  });
  return [atMost(5, 'Seconds from launch until a new Service has its address', seconds)];
}

/** Rate limits are turned on after the setup, because they allow only one new balancer every five seconds. */
async function convergedWithRateLimits(nodes: number, names: readonly string[]): Promise<Testbed> {
  const testbed = await Testbed.create();
  await testbed.addNodes(nodes);
  const builder = await Outrigger.start(testbed);
  await measure(testbed, builder, () => testbed.createServices(names));
  await builder.stop();
  await testbed.emulator('rateLimit');
  return testbed;
}
