// A node pool in the simulation: its objects, its kubelets, and what must hold for it.
import assert from 'node:assert/strict';

import { PoolKubelets } from '../../sandbox/pool-kubelets.ts';
import { policyOf } from '../support/policies.ts';
import { deletePools, installPoolCrds } from '../support/pool-crds.ts';

const KUBELET_PERIOD_MS = 10_000;
const CHECK_PERIOD_MS = 20_000;
/** A roll of four Machines behind an NLB, which drains for five minutes, after the longest delay of launches. */
const MAX_SETTLING_MS = 75 * 60_000;
const LAUNCH = /^(RunInstances|CreateVms)$/;
const TERMINATION = /^(TerminateInstances|DeleteVms)$/;
const TYPES = { aws: ['m5.large', 'm6i.large'], osc: ['tinav7.c4r8p2', 'tinav6.c4r8p2'] };

export const PLAIN_POOL = { minSize: 2, maxSize: 3, maxSurge: 1, image: 'good', revision: 'a' };

export class SimulatedPool {
  /** As the API server last showed them. */
  nodepools = new Map();
  machines = new Map();
  /** Every spec that the pool has had. */
  specs = [];
  silent = new Set();
  everBroken = new Set();
  /** How long reads leave out the next instance that is launched. */
  nextHiddenMs = 0;
  violations = [];

  static async create(sim) {
    const pool = new SimulatedPool(sim);
    const { kube, cloud } = sim;
    await installPoolCrds(kube);
    const { accessKeyId, secretAccessKey } = cloud.keys.add();
    cloud.keys.setPolicy(accessKeyId, policyOf(`${cloud.dialect}-pools`));
    const stringData = { userData: '#!/bin/sh', access_key: accessKeyId, secret_key: secretAccessKey };
    await kube.create('secrets', { metadata: { name: 'workers' }, stringData });
    return pool;
  }

  constructor(sim) {
    const { cloud, cluster, kube } = (this.sim = sim);
    this.subnets = cluster.subnets;
    cloud.addImage({ name: 'good' });
    const broken = cloud.addImage({ name: 'broken' });
    // Another cluster's worker, with a Machine's name that ours will have too.
    this.neighbours = cloud.addInstance({
      subnetId: this.subnets[0].id,
      clientToken: `or-0123456789-${'1'.repeat(32)}-1`,
      launchedAt: 0,
      tags: { 'outrigger.ccm/machine': 'default/workers-0-1' },
    });
    this.kubelets = new PoolKubelets(cloud, kube);
    this.kubelets.isWorking = (instance) =>
      instance !== this.neighbours && instance.imageId !== broken.id && !this.silent.has(instance);
    cloud.onCall((call) => this.#checkCall(call));
  }

  /** Call once the clock is the simulation's. */
  start() {
    const { sim } = this;
    setInterval(() => sim.isOver || sim.clock.runIo(() => this.#runKubelets()), KUBELET_PERIOD_MS);
  }

  async clear() {
    await Promise.all([deletePools(this.sim.kube), this.sim.kube.delete('secrets', 'workers')]);
  }

  get workers() {
    const all = [...this.sim.cloud.state.instances.values()];
    return all.filter(
      (instance) => instance.clientToken && instance !== this.neighbours && instance.state !== 'terminated',
    );
  }

  async apply(asked) {
    const { kube, cloud } = this.sim;
    const { image, revision, ...sizes } = asked;
    if (this.nodepools.get('workers')?.metadata.deletionTimestamp) return;
    this.specs.push(asked);
    const template = {
      instanceTypes: TYPES[cloud.dialect],
      image: { name: image },
      subnets: this.subnets.map(({ id }) => id),
      securityGroups: [this.sim.cluster.nodeGroup.id],
      userData: { secretName: 'workers' },
      revision,
    };
    const spec = {
      ...sizes,
      joinTimeout: '3m',
      repairAfter: '2m',
      credentials: { secretName: 'workers' },
      template,
    };
    const object = {
      apiVersion: 'outrigger.ccm/v1alpha1',
      kind: 'NodePool',
      metadata: { name: 'workers' },
      spec,
    };
    this.#publish(
      await (this.nodepools.has('workers')
        ? kube.patch('nodepools', 'workers', { spec })
        : kube.create('nodepools', object)),
    );
  }

  /** Without its finalizer, a pool would go at once and leave its Machines, as one in mid-restore does. */
  async remove() {
    if (this.nodepools.get('workers')?.metadata.finalizers?.length)
      await this.#delete('nodepools', 'workers');
  }

  async deleteMachine(nth: number) {
    const name = [...this.machines.keys()][nth];
    if (name) await this.#delete('machines', name);
  }

  /** As the autoscaler does, but with no regard for maxSize. */
  async addMachine() {
    if (!this.nodepools.has('workers') || this.nodepools.get('workers').metadata.deletionTimestamp) return;
    const slot = 1 + Math.max(-1, ...[...this.machines.values()].map(({ spec }) => spec.slot));
    const metadata = { name: `workers-${slot}-1`, finalizers: ['outrigger.ccm/instance'] };
    this.#publish(
      await this.sim.kube.create('machines', {
        apiVersion: 'outrigger.ccm/v1alpha1',
        kind: 'Machine',
        metadata,
        spec: { pool: 'workers', slot },
      }),
    );
  }

  breakWorker(nth: number, how: string) {
    const instance = this.workers[nth];
    if (!instance) return;
    this.everBroken.add(instance);
    if (how === 'silent') this.silent.add(instance);
    else instance.state = how;
  }

  sellOut(zoneIndex: number) {
    const { state, dialect } = this.sim.cloud;
    for (const type of TYPES[dialect]) state.soldOut.add(`${this.subnets[zoneIndex].zone} ${type}`);
  }

  /** Takes away whatever no controller can mend. One broken worker stays, for repair. */
  async mend() {
    this.sim.cloud.state.soldOut.clear();
    for (const instance of this.workers
      .filter((each) => each.state === 'stopped' || this.silent.has(each))
      .slice(1)) {
      this.silent.delete(instance);
      instance.state = 'running';
    }
    if (this.specs.at(-1).image === 'broken' && this.nodepools.has('workers'))
      await this.apply({ ...this.specs.at(-1), image: 'good' });
  }

  /** Records the result of one of the controller's writes, and returns the reply. */
  recordWrite(verb, reply) {
    const before = this.machines.get(reply.metadata.name);
    if (verb === 'delete' && before && !before.metadata.deletionTimestamp) this.#checkDeletion(before);
    this.#publish(reply);
    return reply;
  }

  async assertSettles() {
    for (let waitedMs = 0; ; waitedMs += CHECK_PERIOD_MS) {
      try {
        return this.#assertSettled();
      } catch (error) {
        if (waitedMs > MAX_SETTLING_MS) throw error;
      }
      await this.sim.advance(CHECK_PERIOD_MS);
    }
  }

  #assertSettled() {
    const { sim } = this;
    const pool = this.nodepools.get('workers');
    const machines = [...this.machines.values()];
    const states = machines
      .map(({ metadata, status }) => `${metadata.name}: ${status?.conditions?.[0].message}`)
      .join(' ');
    const check = (actual, expected, what) =>
      assert.deepEqual(actual, expected, `Pools: wrong ${what}: ${JSON.stringify(actual)}. ${states}`);
    const { minSize = 0, maxSize = 0, template } = pool?.spec ?? {};
    check(pool?.metadata.deletionTimestamp, undefined, 'deletion of the pool');
    check(
      machines.length,
      Math.max(minSize, Math.min(maxSize, new Set(machines.map(({ spec }) => spec.slot)).size)),
      'number of Machines',
    );
    for (const { metadata, status } of machines) {
      check(
        [metadata.deletionTimestamp, status?.phase, status?.launch?.template],
        [undefined, 'Running', template],
        'Machine',
      );
      const instance = sim.cloud.state.instances.get(status.launch.instanceID);
      check(
        [instance.state, this.silent.has(instance), instance.tags['outrigger.ccm/memory']],
        ['running', false, 'joined'],
        'instance',
      );
    }
    const ids = machines.map(({ status }) => status.launch.instanceID).sort();
    check(this.workers.map(({ id }) => id).sort(), ids, 'instances');
    const nodes = sim.machines.filter(
      ({ name, instance }) => instance.clientToken && sim.nodes.get(name)?.spec.providerID,
    );
    check(nodes.map(({ instance }) => instance.id).sort(), ids, 'Nodes');
    check(
      pool && pool.status?.conditions.map(({ status }) => status),
      pool && ['True', 'True', 'False'],
      'conditions',
    );
    for (const machine of sim.machines)
      if (machine.instance.state === 'terminated') machine.leftBy = 'terminate';
  }

  async #runKubelets() {
    const { sim } = this;
    for (const { instance, node } of await this.kubelets.sync()) {
      if (!sim.machines.some((each) => each.instance === instance))
        sim.machines.push({ name: node.metadata.name, instance });
      sim.publish('nodes', node);
    }
  }

  #checkCall({ action, params, write, errorCode }) {
    const { cloud, nodes } = this.sim;
    if (!write || errorCode) return;
    const named = Object.values(params).flatMap((value) => cloud.state.instances.get(value) ?? []);
    const isForeign = (instance) => !instance.clientToken || instance === this.neighbours;
    if (/Tags$|Address$|PublicIp$/.test(action) || TERMINATION.test(action))
      for (const { id } of named.filter(isForeign))
        this.violations.push(`Pool promise 1: ${action} touched ${id}, which is no Machine's.`);

    if (LAUNCH.test(action)) {
      const owners = this.workers.map(({ clientToken }) => clientToken.split('-')[2]);
      if (new Set(owners).size < owners.length)
        this.violations.push('Pool promise 1: a Machine has two instances.');
      if (this.nextHiddenMs > 0 && owners.length > 0)
        cloud.lag.hide(this.workers.at(-1).id, this.nextHiddenMs);
      this.nextHiddenMs = 0;
    }
    for (const instance of TERMINATION.test(action) ? named : []) {
      const node = nodes.get(instance.privateDnsName);
      const wasWorking = node?.metadata.labels['outrigger.ccm/pool'] && !this.everBroken.has(instance);
      if (wasWorking && !node.spec.unschedulable)
        this.violations.push(`Pool promise 4: ${instance.id} was terminated without a drain.`);
    }
  }

  #checkDeletion({ metadata, spec, status }) {
    const others = [...this.machines.values()].filter((other) => other.metadata.name !== metadata.name);
    const hasSuccessor = others.some(
      (other) => other.spec.slot === spec.slot && other.status?.phase === 'Running',
    );
    const slots = new Set([...this.machines.values()].map((each) => each.spec.slot)).size;
    const isAskedFor =
      this.nodepools.get('workers').metadata.deletionTimestamp ||
      this.specs.some(({ maxSize, maxSurge }) => maxSurge === 0 || slots > maxSize);
    const instance = this.sim.cloud.state.instances.get(status?.launch?.instanceID);
    if (status?.phase === 'Running' && !this.everBroken.has(instance) && !hasSuccessor && !isAskedFor)
      this.violations.push(
        `Pool promise 2: ${metadata.name} was deleted before it had a successor that runs.`,
      );
  }

  async #delete(resource, name) {
    const path = `/apis/outrigger.ccm/v1alpha1/namespaces/default/${resource}/${name}`;
    this.#publish(await this.sim.kube.request('DELETE', path));
  }

  #publish(object) {
    const resource = object.kind === 'NodePool' ? 'nodepools' : 'machines';
    const { name, deletionTimestamp, finalizers } = object.metadata;
    const isGone = deletionTimestamp && !finalizers?.length;
    if (isGone) this[resource].delete(name);
    else this[resource].set(name, object);
    this.sim.process?.watch(resource, isGone ? 'notifyDeletion' : 'notifyUpdate', object);
  }
}
