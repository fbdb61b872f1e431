import { OUTRIGGER } from '../controllers.ts';
import { EVENTS, type Run, runLifeCycle } from '../life-cycle.ts';
import { measure, measureStart } from '../measure.ts';
import { POOL_LABEL, POOLS } from '../nodes.ts';
import { Outrigger } from '../outrigger.ts';
import { atMost, printTable, type Target } from '../report.ts';
import { type Annotations, serviceNames, Testbed } from '../testbed.ts';
import { peakMiB } from '../usage.ts';

/** The default of --leader-elect-renew-deadline. */
const RENEW_DEADLINE_SECONDS = 10;
const LEASE_POLL_MS = 500;

export async function growth(): Promise<Target[]> {
  const testbed = await Testbed.create();
  await testbed.addNodes(50);
  const base = await runLifeCycle(testbed, OUTRIGGER, 100);
  const moreServices = await runLifeCycle(testbed, OUTRIGGER, 1000);
  await testbed.addNodes(450);
  const moreNodes = await runLifeCycle(testbed, OUTRIGGER, 100);

  const cpuOf = (run: Run): number[] => EVENTS.map((event) => run[event].cpuSeconds);
  const total = (run: Run): number => cpuOf(run).reduce((sum, seconds) => sum + seconds);
  printTable(
    ['Nodes', 'Services', ...EVENTS.map((event) => `CPU s: ${event}`)],
    [
      [50, 100, ...cpuOf(base)],
      [50, 1000, ...cpuOf(moreServices)],
      [500, 100, ...cpuOf(moreNodes)],
    ],
  );
  return [
    atMost(10, 'Times the CPU for ten times the Services', total(moreServices) / total(base)),
    atMost(10, 'Times the CPU for ten times the Nodes', total(moreNodes) / total(base)),
  ];
}

export async function memory(): Promise<Target[]> {
  const testbed = await Testbed.create();
  const first = await Outrigger.start(testbed);
  const longestRenewalGap = watchRenewals(testbed);
  const nodes = await measure(testbed, first, async () => {
    await testbed.addNodes(5000, { tainted: true, realistic: true });
    await first.logged('node initialised', 5000);
  });
  const peakWithNodes = peakMiB(first);
  const services = await measure(testbed, first, () =>
    testbed.createServices(serviceNames(1000), selectingPool),
  );
  const peakWithServices = peakMiB(first);
  const join = await measure(testbed, first, () => testbed.joinNode(1000 / POOLS));
  const peakAfterJoin = peakMiB(first);
  const gap = longestRenewalGap();
  await first.stop();
  const [second, restart] = await measureStart(testbed, () => Outrigger.start(testbed));

  const steps = [
    { step: '5,000 Nodes register', peak: peakWithNodes, ...nodes },
    { step: '1,000 Services are created', peak: peakWithServices, ...services },
    { step: 'A Node joins', peak: peakAfterJoin, ...join },
    { step: 'Restart', peak: peakMiB(second), ...restart },
  ];
  printTable(
    ['Step', 'Calls', 'Seconds', 'CPU s', 'Peak MiB'],
    steps.map(({ step, calls, seconds, cpuSeconds, peak }) => [step, calls, seconds, cpuSeconds, peak]),
  );
  return [
    atMost(300, 'Peak MiB', Math.max(...steps.map(({ peak }) => peak))),
    atMost(RENEW_DEADLINE_SECONDS / 2, 'Longest time between renewals of the Lease, due every 2 s', gap),
  ];
}

function selectingPool(index: number): Annotations {
  const selector = `${POOL_LABEL}=pool-${index % POOLS}`;
  return { 'service.beta.kubernetes.io/aws-load-balancer-target-node-labels': selector };
}

/** The returned function stops watching, and returns the longest gap in seconds. */
function watchRenewals({ kube }: Testbed): () => number {
  const path = '/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/cloud-controller-manager';
  const renewals = new Set<number>();
  const poll = setInterval(() => {
    kube.request<{ spec: { renewTime: string } }>('GET', path).then(
      ({ spec }) => renewals.add(Date.parse(spec.renewTime)),
      // A missed reading can only make a gap look longer.
      () => undefined,
    );
  }, LEASE_POLL_MS).unref();
  return () => {
    clearInterval(poll);
    const times = [...renewals, Date.now()].sort((a, b) => a - b);
    return Math.max(...times.slice(1).map((time, index) => time - (times[index] ?? time))) / 1000;
  };
}
