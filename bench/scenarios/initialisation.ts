import assert from 'node:assert/strict';
import { isInitialised } from '../../sandbox/kubelet.ts';
import { runCleanups } from '../../test/support/teardown.ts';
import type { Machine } from '../emulator/control-api.ts';
import { untilIdle } from '../measure.ts';
import { providerIdOf } from '../nodes.ts';
import { Outrigger } from '../outrigger.ts';
import { inParallel, secondsFor } from '../timing.ts';
import { atMost, printTable, type Target } from '../report.ts';
import { Testbed } from '../testbed.ts';
import { cpuSeconds } from '../usage.ts';

const NODES = 5000;

export async function nodes(): Promise<Target[]> {
  const floor = await bareClient();
  const few = await initialise(NODES / 10);
  const many = await initialise(NODES);
  printTable(
    ['Client', 'Nodes', 'Cloud calls', 'Seconds for half', 'For 99%', 'For all', 'CPU s'],
    [
      ...[few, many].map(({ count, calls, half, most, all, cpu }) => {
        return ['Outrigger', count, calls, half, most, all, cpu];
      }),
      ['Bare', NODES, 0, '', '', floor, ''],
    ],
  );
  return [
    atMost(1.5, 'Times the floor', many.all / floor),
    atMost(60, 'Cloud calls', many.calls),
    atMost(10, 'Times the CPU for ten times the Nodes', many.cpu / few.cpu),
  ];
}

/** Times count from the start of the controllers, with the Nodes waiting. Calls count from launch. */
async function initialise(
  count: number,
): Promise<Record<'count' | 'calls' | 'half' | 'most' | 'all' | 'cpu', number>> {
  const testbed = await Testbed.create();
  await testbed.addNodes(count, { tainted: true });
  const outrigger = await Outrigger.launch(testbed);
  const startedAt = await outrigger.logged('controllers started');
  const cpuBefore = cpuSeconds(outrigger);
  const secondsUntil = async (share: number): Promise<number> =>
    ((await outrigger.logged('node initialised', count * share)) - startedAt) / 1000;
  const [half, most, all] = [await secondsUntil(0.5), await secondsUntil(0.99), await secondsUntil(1)];
  const cpu = cpuSeconds(outrigger) - cpuBefore;
  const { calls } = await untilIdle(testbed);
  assert.equal((await testbed.kube.list('nodes')).filter(isInitialised).length, count);
  await runCleanups();
  return { count, calls, half, most, all, cpu };
}

/** The same two patches for each Node, from a client that watches nothing and asks no cloud. */
async function bareClient(): Promise<number> {
  const testbed = await Testbed.create();
  const machines = await testbed.addNodes(NODES, { tainted: true });
  const seconds = await secondsFor(() => inParallel(machines, (machine) => patchTwice(testbed, machine)));
  await runCleanups();
  return seconds;
}

async function patchTwice({ kube, clusterInfo }: Testbed, machine: Machine): Promise<void> {
  const { name, zone, ip } = machine;
  const addresses = Object.entries({ InternalIP: ip, InternalDNS: name, Hostname: name });
  await kube.patchStatus('nodes', name, {
    addresses: addresses.map(([type, address]) => ({ type, address })),
  });
  const labels = {
    'node.kubernetes.io/instance-type': 'm5.large',
    'beta.kubernetes.io/instance-type': 'm5.large',
    'topology.kubernetes.io/region': clusterInfo.cloud.region,
    'failure-domain.beta.kubernetes.io/region': clusterInfo.cloud.region,
    'topology.kubernetes.io/zone': zone,
    'failure-domain.beta.kubernetes.io/zone': zone,
    'topology.k8s.aws/zone-id': 'usw2-az1',
  };
  const spec = { providerID: providerIdOf(machine), taints: [] };
  await kube.patch('nodes', name, { metadata: { labels }, spec });
}
