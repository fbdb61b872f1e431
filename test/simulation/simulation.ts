import assert from 'node:assert/strict';
import { seedCluster, startCloud } from '../../sandbox/cloud/index.ts';
import { registerNode, reportReadiness } from '../../sandbox/kubelet.ts';
import { scratchDirectory, scratchFile } from '../support/scratch.ts';
import { emptyCluster } from '../support/shared-control-plane.ts';
import { Clock } from './clock.ts';
import { ControllerProcess } from './controller-process.ts';
import { InvariantChecker } from './invariants.ts';
import { balancerTypeOf, IP_POOL, manifestOf, NAMES, PORTS } from './model.ts';
import { Policy } from './policy.ts';
import { SimulatedPool } from './pools.ts';

export const SERVICE_TAG = 'kubernetes.io/service-name';
export const PERIOD_MS = 60_000;

const PAUSED = 'outrigger.ccm/paused';
const home = scratchDirectory();
let firstNodePort = 31000;

/**
 * A running controller with an emulated cloud and a real API server. The cloud also has a second cluster with
 * similar resources, which must not be touched.
 */
export class Simulation {
  home = home;
  log = [];
  /** As the API server last showed them. */
  services = new Map();
  nodes = new Map();
  /** Each Service's specs since it last converged, oldest first. */
  specHistory = new Map();
  machines = [];
  /** The Services that may have left a retained balancer. */
  retainedServices = new Set();
  everRetained = new Set();
  /** The Services that may have retained a balancer that they replaced. */
  mayRetainReplaced = new Set();
  /** The paused Services whose status shows that the controller has seen the pause. */
  confirmedPaused = new Set();
  /** The Services whose group somebody has opened to the world by hand. */
  manuallyOpened = new Set();
  instancesHiddenUntil = 0;
  /** The writes that the cloud refuses until the end of the history. */
  refusals = new Set();
  lateWriteAt = 0;
  /** By the metrics that its cloud calls count in. */
  processOf = new Map();
  tools = new Set();
  timing = 1;

  /** Runs `body` in a new simulation. */
  static async with(harness, options, body, triesLeft = 3) {
    try {
      return await Simulation.#with(harness, options, body);
    } catch (error) {
      // The API server's repair loop can hold on to a node port that was freed while it ran.
      if (triesLeft === 0 || !error.message.includes('port is already allocated')) throw error;
      firstNodePort = 31000 + ((firstNodePort + 10) % 1000);
      return Simulation.with(harness, options, body, triesLeft - 1);
    }
  }

  static async #with(harness, options, body) {
    const sim = Object.assign(new Simulation(), harness, options, { firstNodePort });
    await sim.#build();
    const { ApiInvoker } = harness.product;
    const { call } = ApiInvoker.prototype;
    ApiInvoker.prototype.call = function (ctx, api, action, send) {
      const process = sim.processOf.get(this.options.metrics);
      return call.call(this, ctx, api, action, (signal) => process.callCloud(action, send, signal));
    };
    sim.clock = new Clock();
    sim.startedAt = Date.now();
    sim.nodePool?.start();
    try {
      await sim.restart();
      return await body(sim);
    } catch (error) {
      error.message += `\n${sim.log
        .filter((line) => !line.includes('cloud call succeeded'))
        .slice(-Number(process.env.SOAK_LOG_LINES ?? 30))
        .join('')}`;
      throw error;
    } finally {
      sim.isOver = true;
      for (const process of sim.processOf.values()) process.kill();
      sim.cloud.lag.ms = 0;
      await sim.clock.stop();
      ApiInvoker.prototype.call = call;
      await Promise.all([sim.cloud.close(), sim.#clear()]);
    }
  }

  async #build() {
    const dialect = this.balancerType === 'LBU' ? 'osc' : 'aws';
    const policy = (this.policy = new Policy(dialect, this.policyNumber));
    const kops = policy.name === 'aws-kops';
    const cloud = (this.cloud = await startCloud({
      dialect,
      behaviour: {
        balancerReleaseMs: this.lingers ? 3000 : 0,
        ...(this.slowCloud && {
          provisioningMs: 6000,
          backendWarmupMs: 6000,
          startingMs: 6000,
          shuttingDownMs: 6000,
        }),
        // Under this policy there is no other way to change an LBU's groups.
        ...(policy.name === 'osc-0.2' && { applySecurityGroups: 'accepted' }),
      },
    }));
    const cluster = (this.cluster = seedCluster(cloud, { kops }));
    policy.enforce(cloud, { managedGroups: this.managedNlbs || this.sharedGroup, cloudRoutes: this.routes });
    const [{ id: subnetId }] = cluster.subnets;
    const vpcId = cluster.vpc.id;
    cluster.addSubnet({ zone: `${cloud.region}c` });
    const [a, b] = cluster.subnets;
    this.subnets = { a, b, spareA: cluster.addSubnet({ zone: a.zone }) };
    // Just enough for two LBUs per Service, so that a leaked address causes a failure.
    this.pool = Array.from({ length: 4 }, () => cloud.addPublicIp({ tags: { OscK8sIPPool: IP_POOL } }));
    this.certificates = [cloud.addCertificate(), cloud.addCertificate()];
    const byHand = PORTS.map((port) => ({
      protocol: 'tcp',
      fromPort: port,
      toPort: port,
      source: '192.0.2.0/26',
    }));
    this.userGroup = cloud.addGroup({ vpcId, rules: byHand, tags: cluster.clusterTags });
    this.secondNodeGroup = cloud.addGroup({ vpcId, tags: kops ? cluster.clusterTags : {} });
    cluster.nodeGroup.rules.push({ protocol: 'tcp', fromPort: 22, toPort: 22, source: this.userGroup.id });

    const [ourTag] = Object.keys(cluster.clusterTags);
    for (const name of NAMES) {
      const tags = {
        [ourTag.replace(cluster.clusterId, 'neighbour')]: 'owned',
        [SERVICE_TAG]: `default/${name}`,
      };
      const description = `Security group for Kubernetes ELB ${name} (default/${name})`;
      const group = cloud.addGroup({ vpcId, name: `k8s-elb-${name}`, description, tags });
      cloud.addBalancer({
        name,
        subnetIds: [subnetId],
        groupIds: [group.id],
        listeners: [{ port: 80, instancePort: 30000 }],
        tags,
      });
      cluster.nodeGroup.rules.push({ protocol: '-1', source: group.id });
      if (dialect === 'aws')
        cloud.addTargetGroup({ name: `k8s-default-${name}-0123456789`, vpcId, port: firstNodePort, tags });
    }
    cloud.addBalancer({
      name: 'api',
      subnetIds: [subnetId],
      listeners: [{ port: 6443, instancePort: 6443 }],
      tags: cluster.clusterTags,
    });

    const keys = `Zone=${cloud.region}a\nVPC=${vpcId}\nSubnetID=${subnetId}\nKubernetesCluster${kops ? 'Tag' : 'ID'}=${cluster.clusterId}`;
    // An NLB can be given a user's security group only if it was created with a group.
    this.configFile = scratchFile(
      'cloud.conf',
      `[Global]\n${keys}\n${this.managedNlbs ? 'NLBSecurityGroupMode=Managed' : ''}`,
    );
    if (this.hasPool) this.nodePool = await SimulatedPool.create(this);
    this.invariants = new InvariantChecker(this);
    await this.join({ zone: 'a', labels: { pool: 'edge' }, tainted: false });
    await this.join({ zone: 'a', labels: { pool: 'core' }, tainted: false });
    await this.join({ zone: 'b', tainted: false });
  }

  async #clear() {
    await this.nodePool?.clear();
    if (this.services.size > 0) return emptyCluster(this.kube);
    await this.kube.request('DELETE', '/api/v1/nodes');
  }

  get #args() {
    return [
      `--cloud-provider=${this.cloud.dialect}`,
      '--node-monitor-period=30s',
      '--nodepool-namespace=default',
      `--shared-backend-security-group=${Boolean(this.sharedGroup)}`,
      ...(this.routes ? ['--cluster-cidr=100.64.0.0/16'] : []),
    ];
  }

  /** `prepare` can set faults before the new process makes its first call. */
  async restart(prepare = () => undefined) {
    this.process?.kill();
    // Only the process that made a write can know of it while reads lag by minutes.
    this.cloud.lag.catchUp();
    this.process = new ControllerProcess(this.product, this);
    prepare(this.process);
    await this.process.start(this.client, this.#args);
  }

  /** Runs a tool beside the controller, with an inventory of its own. */
  runTool(tool) {
    const run = new ControllerProcess(this.product, this)
      .runTool(this.#args, tool)
      .finally(() => this.tools.delete(run));
    this.tools.add(run);
    return run;
  }

  /** A whole number below `limit`. The sequence is the same whenever the history is played. */
  random(limit) {
    this.timing = (this.timing * 48271) % 2147483647;
    return this.timing % limit;
  }

  refuse(action) {
    this.refusals.add(action);
    return this.cloud.faults.fail(action, this.balancerType === 'LBU' ? '4047' : 'ValidationError');
  }

  /** Advances the clock, and restarts the controller if it crashes meanwhile. */
  async advance(ms, isDone = () => false) {
    const end = Date.now() + ms;
    do {
      if (this.process.isDead) await this.restart();
      await this.clock.advance(end - Date.now(), () => this.process.isDead || isDone());
      this.invariants.assertNoViolation();
      for (const violation of this.nodePool?.violations ?? []) assert.fail(violation);
    } while (Date.now() < end && !isDone());
  }

  async apply(name, asked) {
    const spec = {
      ...asked,
      // The pool has no addresses to spare for the successors of two LBUs.
      pooledIp:
        asked.pooledIp &&
        !this.policy.mayLack('publicIps') &&
        !(asked.shape && (asked.shape.internal || this.twoLbus)),
      // An NLB would send the header with its probes too, which kube-proxy cannot read.
      proxy: asked.proxy && !(asked.local && balancerTypeOf(asked, this) === 'NLB'),
    };
    if (this.services.get(name)?.metadata.deletionTimestamp) return;
    await this.#untilCached(name);
    if (!this.services.has(name)) this.deleteUnadoptableBalancers(name);
    if (spec.retain && spec.shape) this.mayRetainReplaced.add(name);
    const manifest = manifestOf(name, spec, this);
    this.specHistory.set(name, [...(this.specHistory.get(name) ?? []), spec]);
    if (!this.services.has(name))
      manifest.metadata.annotations = Object.fromEntries(
        Object.entries(manifest.metadata.annotations).filter(([, value]) => value),
      );
    this.publish(
      'services',
      await (this.services.has(name)
        ? this.kube.patch('services', name, manifest)
        : this.kube.create('services', manifest)),
    );
  }

  /**
   * Without readable tags or its own group, a retained balancer cannot be adopted again once its Service is
   * gone. This deletes it, as its owner would have to.
   */
  deleteUnadoptableBalancers(name) {
    if (!this.policy.mayLack('readingTags') || !this.retainedServices.has(name)) return;
    const ownIds = this.ownedBy(name, 'groups').map(({ id }) => id);
    const { state } = this.cloud;
    for (const balancer of this.balancersOf(name).filter(
      ({ groupIds }) => !groupIds.some((id) => ownIds.includes(id)),
    )) {
      state[balancer.arn ? 'networkBalancers' : 'balancers'].delete(balancer.name);
      for (const group of this.ownedBy(name, 'targetGroups')) state.targetGroups.delete(group.name);
    }
  }

  /** Deletes the empty balancers that replacements have retained, as their owner would in the end. */
  deleteReplacedBalancers(name) {
    const service = this.services.get(name);
    const isBusy =
      service?.metadata.deletionTimestamp ||
      service?.status.conditions?.some(
        ({ type, message }) => type === 'LoadBalancerReplacing' || /\bold:/.test(message),
      );
    if (!this.mayRetainReplaced.has(name) || isBusy) return;
    const shown = service?.status.loadBalancer.ingress?.map(({ hostname }) => hostname) ?? [];
    if (shown.length === 0 && service?.status.conditions?.length) return;
    const { state } = this.cloud;
    for (const balancer of this.balancersOf(name).filter(({ dnsName }) => !shown.includes(dnsName))) {
      const targetGroups = this.targetGroupsBehind(balancer);
      if (balancer.instanceIds?.length > 0 || targetGroups.some(({ targets }) => targets.length > 0))
        continue;
      state[balancer.arn ? 'networkBalancers' : 'balancers'].delete(balancer.name);
      for (const group of targetGroups) state.targetGroups.delete(group.name);
      const isUsed = (id) => this.balancersOf(name).some(({ groupIds }) => groupIds.includes(id));
      for (const { id } of this.ownedBy(name, 'groups'))
        if (balancer.groupIds.includes(id) && !isUsed(id)) state.groups.delete(id);
    }
  }

  targetGroupsBehind({ listeners }) {
    return [...this.cloud.state.targetGroups.values()].filter(({ arn }) =>
      listeners.some(({ targetGroupArn }) => targetGroupArn === arn),
    );
  }

  /** The API server first tries a patch on its cached copy. If that is stale, it refuses a new node port as taken. */
  async #untilCached(name) {
    const version = this.services.get(name)?.metadata.resourceVersion;
    const path = `/api/v1/namespaces/default/services/${name}?resourceVersion=${version}`;
    if (version) await this.kube.request('GET', path);
  }

  async remove(name, how = 'delete') {
    if (!this.services.has(name)) return;
    // Deleting a Service that has no finalizer would leave its balancer for good, as promise 2 says.
    const { metadata, status } = this.services.get(name);
    const wasServed = status.conditions?.some(({ type }) => type === 'LoadBalancerReady');
    if (how === 'delete' && !metadata.finalizers?.length && wasServed) return;
    if (this.specHistory.get(name).at(-1)?.retain)
      for (const names of [this.retainedServices, this.everRetained]) names.add(name);
    this.specHistory.set(name, [...this.specHistory.get(name), undefined]);
    if (how !== 'delete' && !this.services.get(name).metadata.deletionTimestamp) {
      // As `kubectl replace` does, which drops the finalizer.
      const dropped = how === 'replace' ? { finalizers: null } : {};
      const spec = { type: 'ClusterIP', loadBalancerSourceRanges: null };
      return this.publish('services', await this.kube.patch('services', name, { metadata: dropped, spec }));
    }
    const left = await this.kube.request('DELETE', `/api/v1/namespaces/default/services/${name}`);
    if (left.metadata.finalizers?.length) this.publish('services', left);
    else this.#publishDeletion('services', name);
  }

  async dropStoredState(name) {
    const conditions = this.services
      .get(name)
      .status.conditions?.filter(({ type }) => type !== 'outrigger.ccm/State');
    this.publish('services', await this.kube.patchStatus('services', name, { conditions }));
  }

  isPaused(name) {
    return Boolean(this.services.get(name)?.metadata.annotations?.[PAUSED]);
  }

  async setPaused(name, isPaused) {
    if (!this.services.has(name) || this.isPaused(name) === isPaused) return;
    this.confirmedPaused.delete(name);
    const annotations = { [PAUSED]: isPaused ? 'true' : null };
    this.publish('services', await this.kube.patch('services', name, { metadata: { annotations } }));
  }

  async join({ zone, ownGroup, labels, tainted = true }) {
    const instance = this.cluster.launch({
      zone: this.cloud.region + zone,
      ...(ownGroup && { groupIds: [this.secondNodeGroup.id] }),
    });
    // Hide this instance too: if it alone were listed, promise 4 would allow deleting the other Nodes.
    if (this.instancesHiddenUntil > Date.now())
      this.cloud.lag.hide(instance.id, this.instancesHiddenUntil - Date.now());
    const machine = { name: instance.privateDnsName, instance, labels };
    this.machines.push(machine);
    const providerID = tainted ? undefined : `aws:///${instance.zone}/${instance.id}`;
    const node = await registerNode(this.kube, { name: machine.name, labels, tainted, providerID });
    const spec = { podCIDRs: [`100.64.${this.machines.length}.0/24`] };
    this.publish('nodes', this.routes ? await this.kube.patch('nodes', machine.name, { spec }) : node);
  }

  /**
   * Removes or disables the oldest Node that is still untouched. The first two always stay, so that every
   * Service keeps a backend.
   */
  async leave(how) {
    const machine = this.machines.slice(2).find(({ leftBy }) => !leftBy);
    if (!machine) return;
    const { name, instance } = machine;
    machine.leftBy = how;
    if (how === 'delete')
      return this.kube.delete('nodes', name).then(() => this.#publishDeletion('nodes', name));
    if (how === 'exclude') {
      const labels = { 'node.kubernetes.io/exclude-from-external-load-balancers': '' };
      return this.publish('nodes', await this.kube.patch('nodes', name, { metadata: { labels } }));
    }
    if (how !== 'notReady')
      this.cloud.setInstanceState(instance.id, how === 'stop' ? 'stopped' : 'terminated');
    this.publish('nodes', await reportReadiness(this.kube, name, 'unknown'));
  }

  /** Sends one of the controller's cloud writes, and checks the invariants around it. */
  checkedWrite(action, send) {
    return this.invariants.watch(action, send);
  }

  /** Records the result of one of the controller's Kubernetes writes, and returns the reply. */
  recordKubeWrite(verb, path, reply) {
    if (path.startsWith('/apis/outrigger.ccm/')) return this.nodePool.recordWrite(verb, reply);
    const [, resource, name] = /(nodes|services)\/([^/]+)/.exec(path);
    if (verb === 'delete') this.invariants.checkNodeDeletion(name);
    const isGone =
      verb === 'delete' || (reply.metadata.deletionTimestamp && !reply.metadata.finalizers?.length);
    const before = this[resource].get(name);
    if (isGone) this.#publishDeletion(resource, name, verb === 'delete' ? before : reply);
    else this.publish(resource, reply);
    if (!isGone) this.invariants.checkKubeWrite(before, reply);
    const isConfirmedPaused =
      this.isPaused(name) && reply.status.conditions?.some(({ reason }) => reason === 'Paused');
    if (isConfirmedPaused && path.endsWith('/status')) this.confirmedPaused.add(name);
    return reply;
  }

  /** The cloud's resources of one kind that this cluster has for a Service. */
  ownedBy(name, ...kinds) {
    const [ourTag] = Object.keys(this.cluster.clusterTags);
    const all = kinds.flatMap((kind) => [...this.cloud.state[kind].values()]);
    return all.filter(({ tags }) => tags[ourTag] && tags[SERVICE_TAG] === `default/${name}`);
  }

  balancersOf(name) {
    return this.ownedBy(name, 'balancers', 'networkBalancers');
  }

  publish(resource, object) {
    assert.ok(object.metadata.uid);
    this[resource].set(object.metadata.name, object);
    this.process?.watch(resource, 'notifyUpdate', object);
  }

  #publishDeletion(resource, name, last = this[resource].get(name)) {
    if (last) this.process.watch(resource, 'notifyDeletion', last);
    this[resource].delete(name);
  }
}

/** What all simulations share: the API server, and the product's client for it. */
export async function createHarness(product, controlPlane) {
  const connection = await product.findConnection({ kubeconfig: controlPlane.kubeconfig });
  const log = { child: () => log, debug: () => undefined, trace: () => undefined, warn: () => undefined };
  const client = new product.KubeClient(connection, { metrics: product.createMetrics(), log });
  await emptyCluster(controlPlane.kube);
  return { product, kube: controlPlane.kube, client };
}
