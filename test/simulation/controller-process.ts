import { setMaxListeners } from 'node:events';
import { pino } from 'pino';
import { accessByEnvironment } from '../../sandbox/cloud-access.ts';

const HALF_LATENCY_MS = 25;
const READ = /^(Describe|Read)/;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const never = () => new Promise(() => undefined);

/** One run of the controller, from start to crash, inside the test process. */
export class ControllerProcess {
  /** The cloud and Kubernetes writes that it has begun. */
  writes = [];
  /**
   * Crashes at the write with this index: `before` it is sent, or `after` it takes effect but before the
   * response arrives.
   */
  crashAt = undefined;
  /** This many of the next cloud calls never get a response. */
  hangs = 0;
  #abort = new AbortController();

  constructor(product, sim) {
    this.product = product;
    this.sim = sim;
    setMaxListeners(0, this.#abort.signal);
    this.nodes = cacheOf(product, product.NODES);
    this.services = cacheOf(product, product.SERVICES);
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
    return (await total(workqueueAdds)) === (await total(workqueueWorkDuration, '_count'));
  }

  kill() {
    this.#abort.abort(new Error('killed'));
  }

  async start(client, args) {
    const { product, sim } = this;
    const { signal } = this.#abort;
    const flags = product.withDefaults(product.FLAGS, product.parseFlags(product.FLAGS, args));
    const log = pino({ level: 'trace', base: null }, { write: (line) => sim.log.push(line) });
    const metrics = (this.metrics = product.createMetrics());
    const connection = await product.connectToCloud(
      { signal, priority: 'urgent' },
      {
        profile: product.PROFILES[sim.cloud.dialect],
        configFile: sim.configFile,
        env: {
          ...accessByEnvironment(sim.cloud, sim.policy.name?.startsWith('osc-1.x') ? 'oapi+lbu' : 'all'),
          HOME: sim.home,
        },
        readRights: [],
        callsPerSecond: flags['oapi-rate-limit'],
        resyncPeriodMs: flags['cloud-resync-period'],
        metrics,
        log,
      },
    );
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
    const cloud = connection.open();
    for (const { alias, create } of product.CONTROLLERS) {
      if (['cloud-node', 'cloud-node-lifecycle', 'service'].includes(alias))
        void create(context, cloud, flags).run();
    }
  }

  /** Sends one attempt of a cloud call, with simulated latency and faults. */
  async callCloud(action, send) {
    await sleep(HALF_LATENCY_MS);
    if (this.hangs > 0 && this.hangs--) return never();
    const checkedSend = () => this.sim.checkedWrite(action, send);
    const reply = await (READ.test(action) ? this.sim.clock.runIo(send) : this.#write(action, checkedSend));
    await sleep(HALF_LATENCY_MS);
    return reply;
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
    return { create: forward('create'), patch: forward('patch'), delete: forward('delete') };
  }
}

/** A watch cache that the simulation updates directly, so that there is no watch to wait for. */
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
