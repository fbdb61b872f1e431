import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { tolerate } from '../../../sandbox/control-plane/admin-client.ts';
import { PoolKubelets } from '../../../sandbox/pool-kubelets.ts';
import { policyOf } from '../../support/policies.ts';
import { usePoolCrds } from '../../support/pool-crds.ts';
import { afterTest, createWorld, eventually, FAST_SWEEPS } from '../../support/rig.ts';

export const NAMESPACE = 'kube-system';
export const USER_DATA = '#cloud-config\ntoken: the-agents-secret-token\n';
export const TYPES = { aws: ['m5.large', 'm6i.large'], osc: ['tinav7.c4r8p2', 'tinav6.c4r8p2'] };
export const POOL_ARGS = ['--controllers=*,nodepool', '--node-monitor-period=150ms', FAST_SWEEPS];
export const MINUTE_MS = 60_000;

export const conditionOf = (object, type = 'Ready') =>
  object.status?.conditions?.find((each) => each.type === type);
export const keyed = (name: string) => `${NAMESPACE}/${name}`;

/** A cluster with a private subnet in two zones, an image and a Secret to join with. Launched instances join by themselves. */
export async function createPoolWorld(dialect, { subnetRanges = [], ...options } = {}) {
  const world = await createWorld({ dialect, ...options });
  const { cloud, cluster, kube } = world;
  await usePoolCrds(kube);
  const subnets = ['a', 'b'].map((letter, index) =>
    cloud.addSubnet({
      vpcId: cluster.vpc.id,
      zone: cloud.region + letter,
      ...(subnetRanges[index] && { cidr: subnetRanges[index] }),
      tags: { ...cluster.clusterTags, Name: `workers-${letter}` },
    }),
  );
  const image = cloud.addImage({ name: 'worker-1', createdAt: Date.now() - MINUTE_MS });
  const kubelets = new PoolKubelets(cloud, kube);
  let isOver = false;
  const syncing = (async () => {
    for (; !isOver; await sleep(20)) await kubelets.sync();
  })();
  afterTest(() => ((isOver = true), syncing));

  const helpers = {
    subnets,
    image,
    kubelets,
    types: TYPES[dialect],
    startPools: ({ args = [], ...rest } = {}) => world.start({ args: [...POOL_ARGS, ...args], ...rest }),

    async putSecret(name: string, entries: Record<string, string | Buffer>) {
      const remove = () => kube.delete('secrets', keyed(name)).catch(tolerate(404));
      await remove();
      const data = Object.fromEntries(
        Object.entries(entries).map(([key, value]) => [key, Buffer.from(value).toString('base64')]),
      );
      await kube.create('secrets', { metadata: { name, namespace: NAMESPACE }, data });
      afterTest(remove);
    },

    /** A Secret with a new key that has the shipped policy for node pools, and nothing else. */
    async putLauncherKeys(name = 'launcher') {
      const keys = cloud.keys.add();
      cloud.keys.setPolicy(keys.accessKeyId, policyOf(`${dialect}-pools`));
      await helpers.putSecret(name, { access_key: keys.accessKeyId, secret_key: keys.secretAccessKey });
      return keys;
    },

    createPool: ({ name = 'workers', template = {}, size = 1, ...spec } = {}) =>
      kube.create('nodepools', {
        apiVersion: 'outrigger.ccm/v1alpha1',
        kind: 'NodePool',
        metadata: { name, namespace: NAMESPACE },
        spec: {
          minSize: size,
          maxSize: size,
          ...spec,
          template: {
            instanceTypes: TYPES[dialect],
            image: { name: 'worker-*' },
            userData: { secretName: 'join' },
            ...template,
          },
        },
      }),
    editPool: (spec: object, name = 'workers') => kube.patch('nodepools', keyed(name), { spec }),
    pool: (name = 'workers') => kube.get('nodepools', keyed(name)),
    machines: () => kube.list('machines'),
    machineNames: async () => (await kube.list('machines')).map(({ metadata }) => metadata.name),

    /** The instances that were launched through the API, and are not terminated. */
    workers: () =>
      [...cloud.state.instances.values()].filter(
        ({ clientToken, state }) => clientToken && state !== 'terminated',
      ),
    instanceOf: ({ spec }) => cloud.state.instances.get(spec.providerID.split('/').at(-1)),
    launches: () => cloud.calls.filter(({ action }) => ['RunInstances', 'CreateVms'].includes(action)),
    terminations: () =>
      cloud.calls.filter(({ action }) => ['TerminateInstances', 'DeleteVms'].includes(action)),

    /** Waits until the pool has so many Machines, all Ready and up to date, and no other instance. */
    settled: (size: number, name = 'workers') =>
      eventually(async () => {
        const pool = await helpers.pool(name);
        const machines = (await helpers.machines()).filter(({ spec }) => spec.pool === name);
        const { observedGeneration, ready, upToDate } = pool.status ?? {};
        assert.deepEqual(
          [observedGeneration, ready, upToDate, machines.map((machine) => conditionOf(machine)?.reason)],
          [pool.metadata.generation, size, size, Array(size).fill('Running')],
          JSON.stringify([pool.status?.conditions, machines.map((machine) => conditionOf(machine)?.message)]),
        );
        return machines;
      }),

    /** Waits until a pool's or a Machine's condition has this reason, and gives its message. */
    says: (resource, name: string, reason: string, type = 'Ready') =>
      eventually(async () => {
        const condition = conditionOf(await kube.get(resource, keyed(name)), type);
        assert.equal(condition?.reason, reason, condition?.message);
        return condition.message;
      }),

    /** Waits until the controller has looked at everything again, from start to end. */
    async rounds(count = 2) {
      const { controller } = world;
      await controller.untilLogged('node pools swept', controller.logged('node pools swept').length + count);
    },

    /** Lets the controller start its timers, and then moves its clock. */
    async later(ms: number) {
      await helpers.rounds(1);
      await world.controller.advanceClock(ms);
    },

    /** A running pod that goes as soon as it is evicted. */
    async runPod(name: string, nodeName: string, metadata = {}) {
      const containers = [{ name: 'main', image: 'none' }];
      await kube.create('pods', {
        metadata: { name, ...metadata },
        spec: { nodeName, containers, terminationGracePeriodSeconds: 0 },
      });
      afterTest(() => kube.delete('pods', name).catch(tolerate(404)));
      await kube.patchStatus('pods', name, {
        phase: 'Running',
        conditions: [{ type: 'Ready', status: 'True' }],
      });
    },
  };
  await helpers.putSecret('join', { userData: USER_DATA });
  return Object.assign(world, helpers);
}
