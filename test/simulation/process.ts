import { setMaxListeners } from 'node:events';
import { pino } from 'pino';
import { accessByEnvironment } from '../../sandbox/cloud-access.ts';

const HALF_LATENCY_MS = 25;
const READ = /^(Describe|Read)/;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const never = () => new Promise(() => undefined);

/** One life of the controller, in this process: its own wiring, cloud calls and Kubernetes writes. */
export class Process {
  /** The cloud and Kubernetes writes that it has begun. */
  writes = [];
  /** It dies at the write with this index: `before` it is sent, or `after` it has landed unanswered. */
  doom = undefined;
  /** So many of the next cloud calls are never answered. */
  hangs = 0;
  #life = new AbortController();

  constructor(product, scene) {
    this.product = product;
    this.scene = scene;
    setMaxListeners(0, this.#life.signal);
    this.nodes = cacheOf(product, product.NODES);
    this.services = cacheOf(product, product.SERVICES);
  }

  get isDead() {
    return this.#life.signal.aborted;
  }

  /** Whether no reconcile is due or under way, which might still act on an older wish. */
  async isIdle() {
    const total = async (metric, suffix) =>
      (await metric.get()).values
        .filter(({ metricName }) => metricName?.endsWith(suffix) ?? true)
        .reduce((sum, { value }) => sum + value, 0);
    const { workqueueAdds, workqueueWorkDuration } = this.metrics;
    return (await total(workqueueAdds)) === (await total(workqueueWorkDuration, '_count'));
  }

  kill() {
    this.#life.abort(new Error('killed'));
  }

  async start(client, args) {
    const { product, scene } = this;
    const { signal } = this.#life;
    const flags = product.withDefaults(product.FLAGS, product.parseFlags(product.FLAGS, args));
    const log = pino({ level: 'trace', base: null }, { write: (line) => scene.log.push(line) });
    const metrics = (this.metrics = product.createMetrics());
    const connection = await product.connectToCloud(
      { signal, priority: 'urgent' },
      {
        profile: product.PROFILES[scene.cloud.dialect],
        configFile: scene.configFile,
        env: {
          ...accessByEnvironment(scene.cloud, scene.policy.name?.startsWith('osc-1.x') ? 'oapi+lbu' : 'all'),
          HOME: scene.home,
        },
        readRights: [],
        callsPerSecond: flags['oapi-rate-limit'],
        resyncPeriodMs: flags['cloud-resync-period'],
        metrics,
        log,
      },
    );
    for (const object of scene.nodes.values()) this.nodes.see(object);
    for (const object of scene.services.values()) this.services.see(object);

    const ownClient = this.#kubeClient(client);
    const kit = {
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
        void create(kit, cloud, flags).run();
    }
  }

  /** Carries one attempt at a cloud call. */
  async callCloud(action, send) {
    await sleep(HALF_LATENCY_MS);
    if (this.hangs > 0 && this.hangs--) return never();
    const carry = () => this.scene.watching(action, send);
    const reply = await (READ.test(action) ? this.scene.clock.real(send) : this.#write(action, carry));
    await sleep(HALF_LATENCY_MS);
    return reply;
  }

  #write(name, send) {
    return this.scene.clock
      .real(async () => {
        const strike = this.doom?.index === this.writes.length ? this.doom.when : undefined;
        if (strike === 'before') this.kill();
        this.#life.signal.throwIfAborted();
        this.writes.push(name);
        try {
          return await send();
        } finally {
          if (strike === 'after') this.kill();
        }
      })
      .then((reply) => (this.isDead ? never() : reply));
  }

  /** Events hold no state, and would double the time that a history takes. */
  #kubeClient(client) {
    const lasting = { signal: new AbortController().signal, priority: 'urgent' };
    const forward =
      (verb) =>
      async (_, path, ...rest) => {
        if (path.includes('/events')) return {};
        return this.#write(`${verb} ${path.split('/').at(-1)}`, async () =>
          this.scene.sawReply(verb, path, await client[verb](lasting, path, ...rest)),
        );
      };
    return { create: forward('create'), patch: forward('patch'), delete: forward('delete') };
  }
}

/** A watch cache that the scene feeds, with no watch to wait for. */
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
    see: (object) => store.watchedUpdate(resource.trim(object)),
    seeDeletion: (object) => store.watchedDeletion(resource.trim(object)),
  };
}
