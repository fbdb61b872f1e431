import { setTimeout as sleep } from 'node:timers/promises';
import type { DialectName } from '../../sandbox/cloud/index.ts';
import { registerNode } from '../../sandbox/kubelet.ts';
import { installPoolCrds } from '../../test/support/pool-crds.ts';
import { runCleanups } from '../../test/support/teardown.ts';
import { measure } from '../measure.ts';
import { Outrigger } from '../outrigger.ts';
import { atMost, printTable, type Target } from '../report.ts';
import { Testbed } from '../testbed.ts';
import { inParallel, until } from '../timing.ts';

const MACHINES = 200;
const STARTING_MS = 5000;
const BOOT_MS = 20_000;
const KUBELET_PERIOD_MS = 250;
const IDLE_MINUTES = 3;
const CLOUDS = [
  { dialect: 'aws', title: 'AWS', type: 'm5.large', budget: 1.5 },
  { dialect: 'osc', title: 'Outscale', type: 'tinav7.c4r8p2', budget: 2.5 },
] as const;

export async function pools(): Promise<Target[]> {
  const rows = [];
  const targets: Target[] = [];
  for (const { dialect, title, type, budget } of CLOUDS) {
    const { calls, seconds, cpuSeconds, idleCalls } = await growAndRest(dialect, type).finally(runCleanups);
    rows.push([title, calls, calls / MACHINES, seconds, cpuSeconds, idleCalls]);
    targets.push(
      atMost(budget, `${title}: calls for each Machine`, calls / MACHINES),
      atMost(2, `${title}: idle calls a minute`, idleCalls),
    );
  }
  printTable(['Cloud', 'Calls', 'For each Machine', 'Seconds', 'CPU s', 'Idle calls a minute'], rows);
  return targets;
}

/** The growth counts the calls of all controllers. At rest the pools run alone, so that no other's read serves them. */
async function growAndRest(
  dialect: DialectName,
  type: string,
): Promise<Record<'calls' | 'seconds' | 'cpuSeconds' | 'idleCalls', number>> {
  const testbed = await Testbed.create(dialect);
  await Promise.all([installPoolCrds(testbed.kube), testbed.emulator('prepareForPools', STARTING_MS)]);
  const builder = await Outrigger.start(testbed, '--controllers=*,nodepool');
  const growth = await measure(testbed, builder, () => grow(testbed, type));
  await builder.stop();

  const alone = await Outrigger.start(testbed, '--controllers=nodepool');
  await measure(testbed, alone, () => alone.logged('node pools started'));
  const rest = await measure(testbed, alone, () => sleep(IDLE_MINUTES * 60_000));
  return { ...growth, idleCalls: rest.calls / IDLE_MINUTES };
}

async function grow({ kube, emulator, clusterInfo }: Testbed, type: string): Promise<void> {
  const metadata = { name: 'workers', namespace: 'kube-system' };
  await kube.create('secrets', { metadata, stringData: { userData: '#!/bin/sh' } });
  const template = {
    instanceTypes: [type],
    image: { name: 'worker' },
    subnets: clusterInfo.cluster.subnets.map(({ id }) => id),
    userData: { secretName: metadata.name },
  };
  const spec = { minSize: MACHINES, maxSize: MACHINES, template };
  await kube.create('nodepools', { apiVersion: 'outrigger.ccm/v1alpha1', kind: 'NodePool', metadata, spec });

  let registered = 0;
  await until('the pool to be ready', async () => {
    const booted = await emulator('launchedNames', BOOT_MS);
    await inParallel(booted.slice(registered), (name) => registerNode(kube, { name }));
    registered = booted.length;
    await sleep(KUBELET_PERIOD_MS);
    return (await kube.get('nodepools', 'kube-system/workers')).status?.ready === MACHINES;
  });
  await until('the last instances to be tagged', async () => (await emulator('countJoined')) === MACHINES);
}
