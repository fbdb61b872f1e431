import { setMaxListeners } from 'node:events';
import { pino } from 'pino';
import { accessByEnvironment } from '../../sandbox/cloud-access.ts';

/** For each way of a call, and for a watch event. They vary, so that the work of two Services interleaves in many ways. */
const LATENCIES_MS = [5, 25, 25, 25, 60, 150];
/** How long after a crash a write that was on its way can land. */
const LATE_WRITE_MS = 10_000;
const DELAYED_READS_MS = 150_000;
const RECHECK_MS = 30_000;
const READ = /^(Describe|Read)/;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const never = () => new Promise(() => undefined);

/** One run of the controller or of a tool, from start to crash, inside the test process. */
export class ControllerProcess {
  /** The cloud and Kubernetes writes that it has begun. */
  writes = [];
  /**
   * Crashes at the write with this index: `before` it is sent, `after` it takes effect but before the
   * response arrives, or while it is on its way, so that it lands `late`.
   */
  crashAt = undefined;
  /** This many of the next cloud calls never get a response. */
  hangs = 0;
  /** What to do at the cloud read or write with a given index. */
  atRead = new Map();
  atWrite = new Map();
  reads = 0;
  cloudWrites = 0;
  #events = Promise.resolve();
  #pendingEvents = 0;
  #absentApis = 0;
  #abort = new AbortController();

  constructor(product, sim) {
    this.product = product;
    this.sim = sim;
    setMaxListeners(0, this.#abort.signal);
    this.nodes = cacheOf(product, product.NODES);
    this.services = cacheOf(product, product.SERVICES);
    this.nodepools = cacheOf(product, product.NODE_POOLS);
    this.machines = cacheOf(product, product.MACHINES);
  }

  get isDead() {
    return this.#abort.signal.aborted;
  }

  /** Whether no reconcile is queued or running. One that is might still act on an older spec. */
  async isIdle() {
    const total = async (metric, suffix) =>
      (await metric.get()).values
        .filter(({ metricName }) => metricName?.endsWith(suffix) ?? true)
        .reduce((sum, { value }) => sum + value, 0);
    const { workqueueAdds, workqueueWorkDuration } = this.metrics;
    return (
      this.#pendingEvents === 0 &&
      (await total(workqueueAdds)) === (await total(workqueueWorkDuration, '_count'))
    );
  }

  kill() {
    this.#abort.abort(new Error('killed'));
  }

  /** Delivers a watch event a moment later, in order. */
  watch(resource, notify, object) {
    this.#pendingEvents++;
    this.#events = Promise.all([this.#events, this.#latency()]).then(() => {
      this.#pendingEvents--;
      if (!this.isDead) this[resource][notify](object);
    });
  }

  async #connect(args) {
    const { product, sim } = this;
    const { signal } = this.#abort;
    const flags = product.withDefaults(product.FLAGS, product.parseFlags(product.FLAGS, args));
    const write = (line) => {
      this.#absentApis += Number(line.includes('counts as absent')) - Number(line.includes('answers now'));
      sim.log.push(line);
    };
    const log = pino({ level: 'trace', base: null }, { write });
    const metrics = (this.metrics = product.createMetrics());
    sim.processOf.set(metrics, this);
    const connection = await product.connectToCloud(
      { signal, priority: 'urgent' },
      {
        profile: product.PROFILES[sim.cloud.dialect],
        configFile: sim.configFile,
        env: {
          ...accessByEnvironment(sim.cloud, sim.policy.name?.startsWith('osc-1.x') ? 'oapi+lbu' : 'all'),
          HOME: sim.home,
        },

        callsPerSecond: flags['oapi-rate-limit'],
        resyncPeriodMs: flags['cloud-resync-period'],
        readLagMs: flags['cloud-read-lag'],
        metrics,
        log,
      },
    );
    return { flags, log, metrics, signal, connection, cloud: connection.open() };
  }

  /** Runs `tool` with what the commands that read the cloud are given. */
  async runTool(args, tool) {
    const { product, sim } = this;
    const { signal, cloud, flags, log } = await sim.clock.runIo(() => this.#connect(args));
    const trimmed = (resource, objects) => [...objects.values()].map((object) => resource.trim(object));
    const listServices = () => trimmed(product.SERVICES, sim.services);
    return tool(
      { signal, priority: 'urgent' },
      { cloud, flags, log, nodes: trimmed(product.NODES, sim.nodes), listServices },
    );
  }

  async start(client, args) {
    const { product, sim } = this;
    const { flags, log, metrics, signal, connection, cloud } = await this.#connect(args);
    // It finds an API that has come back. Under a policy, its dry runs would count as writes.
    const recheck = () =>
      (sim.policy.name && this.#absentApis === 0) || connection.recheck({ signal, priority: 'background' });
    const timer = setInterval(recheck, RECHECK_MS);
    signal.addEventListener('abort', () => clearInterval(timer));
    for (const object of sim.nodes.values()) this.nodes.notifyUpdate(object);
    for (const object of sim.services.values()) this.services.notifyUpdate(object);

    const ownClient = this.#kubeClient(client);
    const context = {
      client: ownClient,
      clientOf: () => ownClient,
      nodes: this.nodes,
      services: this.services,
      signal,
      metrics,
      log,
    };
    for (const { isOffByDefault, create } of product.CONTROLLERS)
      if (!isOffByDefault) void create(context, cloud, flags)?.run();
    if (!sim.nodePool) return;

    for (const resource of ['nodepools', 'machines'])
      for (const object of sim.nodePool[resource].values()) this[resource].notifyUpdate(object);
    const caches = { pools: this.nodepools, machines: this.machines };
    void new product.NodePoolController({ ...context, ...caches }, cloud, product.poolOptionsOf(flags)).run();
  }

  /** Sends one attempt of a cloud call, with simulated latency and faults. */
  async callCloud(action, send, signal) {
    await this.#latency();
    if (this.hangs > 0 && this.hangs--) return never();
    const reply = await (READ.test(action)
      ? this.#read(action, () => send(signal))
      : this.#cloudWrite(action, send, signal));
    await this.#latency();
    return reply;
  }

  #latency() {
    return sleep(LATENCIES_MS[this.sim.random(LATENCIES_MS.length)]);
  }

  #read(action, send) {
    return this.sim.clock.runIo(() => {
      this.atRead.get(this.reads++)?.(action);
      return send();
    });
  }

  #cloudWrite(action, send, signal) {
    const { sim } = this;
    if (this.crashAt?.when === 'late' && this.crashAt.index <= this.writes.length && !this.isDead) {
      this.kill();
      sim.lateWriteAt = Date.now() + LATE_WRITE_MS;
      const land = () =>
        sim.isOver || sim.clock.runIo(() => send(new AbortController().signal)).catch(() => undefined);
      return sleep(LATE_WRITE_MS).then(land).then(never);
    }
    return this.#write(action, () => {
      const fault = this.atWrite.get(this.cloudWrites++);
      const checked = () => sim.checkedWrite(action, () => send(signal));
      if (fault === 'refuse') sim.refuse(action);
      return fault === 'delay' ? sim.cloud.lag.delayWrite(DELAYED_READS_MS, checked) : checked();
    });
  }

  #write(name, send) {
    return this.sim.clock
      .runIo(async () => {
        const crashPoint = this.crashAt?.index === this.writes.length ? this.crashAt.when : undefined;
        if (crashPoint === 'before') this.kill();
        this.#abort.signal.throwIfAborted();
        this.writes.push(name);
        try {
          return await send();
        } finally {
          if (crashPoint === 'after') this.kill();
        }
      })
      .then((reply) => (this.isDead ? never() : reply));
  }

  /** Drops Kubernetes events: they hold no state, and would double the time that a history takes. */
  #kubeClient(client) {
    const neverAborted = { signal: new AbortController().signal, priority: 'urgent' };
    const forward =
      (verb) =>
      async (_, path, ...rest) => {
        if (path.includes('/events')) return {};
        return this.#write(`${verb} ${path.split('/').at(-1)}`, async () =>
          this.sim.recordKubeWrite(verb, path, await client[verb](neverAborted, path, ...rest)),
        );
      };
    const get = (_, path) =>
      this.sim.clock
        .runIo(() => (this.isDead ? undefined : client.get(neverAborted, path)))
        .then((reply) => reply ?? never());
    return { get, create: forward('create'), patch: forward('patch'), delete: forward('delete') };
  }
}

/** A watch cache whose events come from the simulation, on the fake clock. */
function cacheOf({ Store }, resource) {
  const handlers = [];
  const store = new Store((before, after) => handlers.forEach((handler) => handler(before, after)));
  return {
    resource,
    get: (key) => store.get(key),
    list: () => store.list(),
    onChange: (handler) => handlers.push(handler),
    recordWrite: (object) => store.ownUpdate(object),
    recordDeletion: (object) => store.ownDeletion(object),
    notifyUpdate: (object) => store.watchedUpdate(resource.trim(object)),
    notifyDeletion: (object) => store.watchedDeletion(resource.trim(object)),
  };
}
