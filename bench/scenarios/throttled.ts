import { measure, measureStart } from '../measure.ts';
import { Outrigger } from '../outrigger.ts';
import { secondsFor } from '../pacing.ts';
import { atMost, printTable, type Target } from '../report.ts';
import { serviceNames, Stage } from '../stage.ts';

const SERVICES = 200;
/** The buckets of RegisterInstancesWithLoadBalancer and DeleteLoadBalancer, which every Service needs once. */
const FLOOR_SECONDS = { join: (SERVICES - 20) / 4, delete: (SERVICES - 20) / 3 };

export async function buckets(): Promise<Target[]> {
  const names = serviceNames(SERVICES);
  const stage = await convergedUnderBuckets(500, names);
  const [outrigger] = await measureStart(stage, () => Outrigger.start(stage));
  const join = await measure(stage, outrigger, () => stage.joinNode(SERVICES));
  const deletion = await measure(stage, outrigger, () => stage.deleteServices(names));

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
  const stage = await convergedUnderBuckets(50, serviceNames(500));
  const seconds = await secondsFor(async () => {
    await Outrigger.start(stage);
    await stage.createServices(['newcomer']);
  });
  return [atMost(5, 'Seconds from launch until a new Service has its address', seconds)];
}

/** The buckets come on afterwards, since they would allow one new balancer in five seconds. */
async function convergedUnderBuckets(nodes: number, names: readonly string[]): Promise<Stage> {
  const stage = await Stage.set();
  await stage.addNodes(nodes);
  const builder = await Outrigger.start(stage);
  await measure(stage, builder, () => stage.createServices(names));
  await builder.stop();
  await stage.emulator('rateLimit');
  return stage;
}
