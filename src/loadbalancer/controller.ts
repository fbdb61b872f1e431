import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import type { Context, Priority } from '../base/context.ts';
import { messageOf } from '../base/errors.ts';
import type { Cloud } from '../cloud/cloud.ts';
import { CACHED } from '../cloud/inventory/list-cache.ts';
import type { Controller, ControllerContext } from '../kube/controller.ts';
import { EventRecorder } from '../kube/events.ts';
import { keyOf, type Service } from '../kube/objects.ts';
import { every } from '../kube/periodic.ts';
import { type Outcome, WorkQueue } from '../kube/work-queue.ts';
import { ObjectWriter } from '../kube/writer.ts';
import { Applier } from './apply/applier.ts';
import { NameLocks } from './apply/name-locks.ts';
import { SharedGroups } from './apply/shared-groups.ts';
import { Drains } from './drains.ts';
import { GarbageCollector } from './gc/garbage-collector.ts';
import { findOrphans, type Orphan } from './gc/orphans.ts';
import { PendingDeletions } from './gc/pending-deletions.ts';
import { findRetained } from './gc/unproven.ts';
import { HealthMonitor } from './health-monitor.ts';
import { type Affected, NodeTracker } from './node-tracker.ts';
import type { BalancerOptions } from './observe/inputs.ts';
import { Observer } from './observe/observer.ts';
import { readSnapshot } from './observe/snapshot.ts';
import { PodHosts } from './pod-hosts.ts';
import { reconcile } from './reconcile.ts';
import { soonest } from './report.ts';
import { Resync } from './resync.ts';
import { type Deps, ServiceRun } from './service-run.ts';
import { FINALIZER, type Mode, modeOf, readyConditionOf, whyUnserved } from './spec/mode.ts';
import { peekSettings } from './spec/settings.ts';
import { EventReporter } from './status/event-reporter.ts';
import { ServiceMetrics } from './status/service-metrics.ts';
import { StatusWriter } from './status/status.ts';
import { SuccessorWaits } from './successor-waits.ts';

export interface ServiceControllerOptions extends BalancerOptions {
  readonly concurrency: number;
  /** 0 when there are no sweeps. */
  readonly resyncPeriodMs: number;
}

/** Decides when each Service is reconciled: on its own changes, on those of Nodes, and in the sweep. */
export class ServiceController implements Controller {
  readonly #queue: WorkQueue;
  readonly #nodeTracker: NodeTracker;
  readonly #podHosts: PodHosts;
  readonly #deps: Deps;
  readonly #serviceMetrics: ServiceMetrics;
  readonly #edited = new Set<string>();
  readonly #askedAt = new Map<string, number>();
  readonly #dueForDetails = new Set<string>();

  constructor(
    private readonly context: ControllerContext,
    private readonly cloud: Cloud,
    private readonly options: ServiceControllerOptions,
  ) {
    const { client, services, signal, metrics, log } = context;
    const applier = new Applier(cloud.inventory);
    this.#nodeTracker = new NodeTracker(context, cloud, (affected) => this.#followNodes(affected));
    this.#podHosts = new PodHosts(context, (key) => this.#edit(key, 'urgent'));
    const shared = new SharedGroups(context, cloud, applier);
    const observer = new Observer(cloud, options, {
      allServices: () => services.list(),
      nodeSet: (ctx) => this.#nodeTracker.read(ctx),
      podHosts: (service) => this.#podHosts.of(service),
    });
    this.#serviceMetrics = new ServiceMetrics(metrics, cloud.profile.balancing, () => services.list());
    this.#deps = {
      cloud,
      applier,
      shared,
      collector: new GarbageCollector(context, cloud, shared, applier),
      observer,
      healthMonitor: new HealthMonitor(cloud, observer),
      pendingDeletions: new PendingDeletions(cloud, applier),
      successorWaits: new SuccessorWaits(),
      nameLocks: new NameLocks(),
      status: new StatusWriter(new ObjectWriter(client, services)),
      reporter: new EventReporter(new EventRecorder(client, 'service-controller', signal, log), metrics),
      // Only the node controller's account may write to Nodes.
      drains: new Drains(context, new ObjectWriter(context.clientOf('node-controller'), context.nodes), () =>
        this.#reconciledServices().map(keyOf),
      ),
    };
    this.#queue = new WorkQueue({
      name: 'service',
      concurrency: options.concurrency,
      backoff: { firstMs: 500, maxMs: 300_000 },
      metrics,
      log,
      reconcile: (key, ctx, keyLog) => this.#reconcile(ctx, key, keyLog),
    });
  }

  async run(): Promise<void> {
    const { services, signal, log } = this.context;
    const { shared, collector, drains } = this.#deps;
    services.onChange((before, after) => this.#followService(before, after));
    this.#nodeTracker.start();
    drains.start();
    for (const service of this.#reconciledServices()) {
      this.#serviceMetrics.note(undefined, service);
      const isConverged =
        this.#modeOf(service) === 'ensure' && service.status.loadBalancer.ingress.length > 0;
      this.#edit(keyOf(service), isConverged ? 'background' : 'urgent');
    }

    for (const service of services.list()) this.#explainUnserved(undefined, service);

    const queues = [this.#queue, shared.queue, collector.queue, drains.queue];
    for (const queue of queues) queue.start(signal);
    const background: Context = { signal, priority: 'background' };
    const sweep = new Resync(this.cloud, this.#nodeTracker, this.options.resyncPeriodMs);
    every(this.options.resyncPeriodMs, signal, log, () => this.#sweep(background, sweep));
    readSnapshot(background, this.cloud, CACHED)
      .then(() => this.#cleanUp(background))
      .catch((error: unknown) => signal.aborted || log.error(messageOf(error)));
    await Promise.all(queues.map((queue) => queue.stopped()));
  }

  async #reconcile(ctx: Context, key: string, log: Logger): Promise<Outcome> {
    const since = this.#askedAt.get(key) ?? performance.now();
    this.#askedAt.delete(key);
    const trigger = {
      since,
      isEdit: this.#edited.delete(key) || this.#nodeTracker.isChanging,
      readsDetails: this.#dueForDetails.delete(key),
    };
    const service = this.context.services.get(key);
    if (!service || this.#modeOf(service) === 'none') {
      const { shared, drains, observer, successorWaits, healthMonitor } = this.#deps;
      for (const part of [shared, drains, observer, successorWaits, healthMonitor, this.#podHosts])
        part.forget(key);
      return;
    }

    let isConverged = false;
    try {
      const run = new ServiceRun(this.#deps, ctx, trigger, service, log);
      const outcome = await reconcile(run);
      isConverged = outcome === undefined && !isFailing(this.context.services.get(key));
      return soonest(outcome?.retryAfterMs, run.nextHealthPollMs);
    } catch (error) {
      if (trigger.readsDetails) this.#dueForDetails.add(key);
      throw error;
    } finally {
      // Until it has converged, what it writes is still the edit's doing and no sign of drift.
      if (!isConverged && (trigger.isEdit || isFailing(service))) this.#edited.add(key);
    }
  }

  #followService(before: Service | undefined, after: Service | undefined): void {
    if (after) this.#explainUnserved(before, after);
    const service = after ?? before;
    if (!service || (this.#modeOf(before) === 'none' && this.#modeOf(after) === 'none')) return;
    this.#serviceMetrics.note(before, after);
    // Our own writes change only the status and the finalizer, and need no second look.
    const lostFinalizer =
      before?.metadata.finalizers.includes(FINALIZER) && !after?.metadata.finalizers.includes(FINALIZER);
    const hasNewMode = this.#modeOf(before) !== this.#modeOf(after);
    if (lostFinalizer || hasNewMode || !isDeepStrictEqual(inputsOf(before), inputsOf(after)))
      this.#edit(keyOf(service), 'urgent');
  }

  #explainUnserved(before: Service | undefined, service: Service): void {
    const { profile } = this.cloud;
    const message = whyUnserved(service, profile);
    const wasTold = before?.metadata.uid === service.metadata.uid && whyUnserved(before, profile) === message;
    if (message && !wasTold) this.#deps.reporter.events.warning(service, 'LeftToAnotherController', message);
  }

  #followNodes(affected: Affected): void {
    for (const service of this.#reconciledServices()) {
      if (affected === 'all' || peekSettings(service, this.cloud.profile.balancing).nodeLabels)
        this.#edit(keyOf(service), 'urgent');
    }
  }

  #edit(key: string, priority: Priority): void {
    this.#edited.add(key);
    this.#askedAt.set(key, performance.now());
    this.#queue.add(key, priority);
  }

  async #sweep(ctx: Context, sweep: Resync): Promise<void> {
    const keys = this.#reconciledServices().map(keyOf);
    await sweep.run(ctx, keys, (key, since, readsDetails) => {
      if (readsDetails) this.#dueForDetails.add(key);
      if (!this.#askedAt.has(key)) this.#askedAt.set(key, since);
      return this.#queue.run(key, 'background');
    });
    await this.#cleanUp(ctx);
    this.#serviceMetrics.countOrphans(await this.#findOrphans(ctx));
    this.context.metrics.retainedBalancers.set(
      findRetained({ cloud: this.cloud, snapshot: this.cloud.inventory.snapshot() }).length,
    );
    this.context.log.debug({ services: keys.length }, 'sweep finished');
  }

  /** From what the sweep has read, with no call of its own. */
  async #findOrphans(ctx: Context): Promise<Orphan[]> {
    const { cloud, context } = this;
    const { groupIds: nodeGroupIds } = await this.#nodeTracker.read(ctx);
    const snapshot = cloud.inventory.snapshot();
    return findOrphans({ cloud, snapshot, services: context.services.list(), nodeGroupIds });
  }

  async #cleanUp(ctx: Context): Promise<void> {
    if (this.options.paused) return;
    await this.#deps.shared.tidy(ctx);
    await this.#deps.collector.collect();
  }

  #reconciledServices(): Service[] {
    return this.context.services.list().filter((service) => this.#modeOf(service) !== 'none');
  }

  #modeOf(service: Service | undefined): Mode {
    return modeOf(service, this.cloud.profile.balancing);
  }
}

function isFailing(service: Service | undefined): boolean {
  return service !== undefined && readyConditionOf(service)?.status === 'False';
}

function inputsOf(service: Service | undefined): unknown {
  return (
    service && [
      service.metadata.uid,
      service.metadata.deletionTimestamp,
      service.metadata.annotations,
      service.spec,
    ]
  );
}
