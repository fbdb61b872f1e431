import { measure, measureStart } from '../measure.ts';
import { Outrigger } from '../outrigger.ts';
import { secondsFor } from '../timing.ts';
import { atMost, printTable, type Target } from '../report.ts';
import { serviceNames, Testbed } from '../testbed.ts';

const SERVICES = 200;
/** The buckets of RegisterInstancesWithLoadBalancer and DeleteLoadBalancer, which every Service needs once. */
const FLOOR_SECONDS = { join: (SERVICES - 20) / 4, delete: (SERVICES - 20) / 3 };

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
  printTable(
    ['Event', 'Calls', 'Throttled', 'Seconds', 'Floor'],
    events.map(({ event, calls, throttled, seconds, floor }) => [event, calls, throttled, seconds, floor]),
  );
  return events.flatMap(({ event, calls, throttled, seconds, floor }) => [
    atMost(1.2, `Times the floor: ${event}`, seconds / floor),
    atMost(5, `Percent throttled: ${event}`, (100 * throttled) / calls),
  ]);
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
