import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { POOL_METRICS } from './pool-metrics.ts';
import { RUNTIME_METRICS } from './runtime-metrics.ts';

export interface MetricDefinition {
  readonly type: 'counter' | 'gauge' | 'histogram';
  readonly name: string;
  readonly help: string;
  readonly labels: readonly string[];
  readonly buckets?: readonly number[];
}

const BACKEND_SYNC_BUCKETS = Array.from({ length: 15 }, (_, power) => 2 ** power);
const WORKQUEUE_BUCKETS = [1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.1, 1, 10];
const NODE_DELAY_BUCKETS = [1, 4, 16, 64, 256, 1024];

/** Names, labels and buckets are those of the Go controllers, so that existing dashboards keep working. */
export const METRIC_DEFINITIONS = {
  workqueueDepth: {
    type: 'gauge',
    name: 'workqueue_depth',
    help: 'Keys waiting for a worker.',
    labels: ['name'],
  },
  workqueueAdds: {
    type: 'counter',
    name: 'workqueue_adds_total',
    help: 'Keys added to a queue, not counting those merged with a waiting key.',
    labels: ['name'],
  },
  workqueueRetries: {
    type: 'counter',
    name: 'workqueue_retries_total',
    help: 'Reconciles that failed or asked to run again later.',
    labels: ['name'],
  },
  workqueueQueueDuration: {
    type: 'histogram',
    name: 'workqueue_queue_duration_seconds',
    help: 'How long a key waited for a worker.',
    labels: ['name'],
    buckets: WORKQUEUE_BUCKETS,
  },
  workqueueWorkDuration: {
    type: 'histogram',
    name: 'workqueue_work_duration_seconds',
    help: 'How long a reconcile took.',
    labels: ['name'],
    buckets: WORKQUEUE_BUCKETS,
  },
  workqueueUnfinishedWork: {
    type: 'gauge',
    name: 'workqueue_unfinished_work_seconds',
    help: 'The summed age of the reconciles now running.',
    labels: ['name'],
  },
  workqueueLongestRunning: {
    type: 'gauge',
    name: 'workqueue_longest_running_processor_seconds',
    help: 'The age of the oldest reconcile now running.',
    labels: ['name'],
  },
  restClientRequests: {
    type: 'counter',
    name: 'rest_client_requests_total',
    help: 'Requests to the Kubernetes API server. The code is <error> when no answer came.',
    labels: ['code', 'method', 'host'],
  },
  restClientRequestDuration: {
    type: 'histogram',
    name: 'rest_client_request_duration_seconds',
    help: 'How long a request to the Kubernetes API server took. Watches are left out.',
    labels: ['verb', 'host'],
    buckets: [0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60],
  },
  nodeTaintRemovalDelay: {
    type: 'histogram',
    name: 'node_controller_cloud_provider_taint_removal_delay_seconds',
    help: 'From the creation of a Node until its uninitialized taint was removed.',
    labels: [],
    buckets: NODE_DELAY_BUCKETS,
  },
  nodeInitialSyncDelay: {
    type: 'histogram',
    name: 'node_controller_initial_node_sync_delay_seconds',
    help: 'From the creation of a Node until it had its addresses and labels.',
    labels: [],
    buckets: NODE_DELAY_BUCKETS,
  },
  nodeDeletionsHeld: {
    type: 'gauge',
    name: 'outrigger_node_deletions_held',
    help: 'Nodes that are not Ready and are kept although the cloud does not show their instance.',
    labels: ['reason'],
  },
  nodeTaggingDelay: {
    type: 'histogram',
    // The misspelling is the Go controller's.
    name: 'tagging_controller_inital_node_tagging_delay_seconds',
    help: 'From the creation of a Node until its instance was first tagged.',
    labels: [],
    buckets: NODE_DELAY_BUCKETS,
  },
  nodeTaggingErrors: {
    type: 'counter',
    name: 'cloudprovider_aws_tagging_controller_work_item_errors_total',
    help: 'Failures to tag or untag an instance, and those of them after which the controller gave up.',
    labels: ['error_type', 'instance_id'],
  },
  routeSyncs: {
    type: 'counter',
    name: 'route_controller_route_sync_total',
    help: 'Passes over the route tables.',
    labels: [],
  },
  ...RUNTIME_METRICS,
  ...POOL_METRICS,
  cloudRequestDuration: {
    type: 'histogram',
    name: 'cloudprovider_aws_api_request_duration_seconds',
    help: 'How long a successful cloud call took, on either cloud.',
    labels: ['request'],
    buckets: [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10],
  },
  cloudRequestErrors: {
    type: 'counter',
    name: 'cloudprovider_aws_api_request_errors',
    help: 'Cloud calls that failed, on either cloud.',
    labels: ['request'],
  },
  cloudThrottled: {
    type: 'counter',
    name: 'cloudprovider_aws_api_throttled_requests_total',
    help: 'Cloud calls that were throttled, on either cloud.',
    labels: ['operation_name'],
  },
  backendSyncs: {
    type: 'counter',
    name: 'service_controller_loadbalancer_sync_total',
    help: "Reconciles that changed a balancer's backends and nothing else.",
    labels: [],
  },
  backendSyncErrors: {
    type: 'counter',
    name: 'service_controller_nodesync_error_total',
    help: 'Those of them that failed.',
    labels: [],
  },
  backendSyncLatency: {
    type: 'histogram',
    name: 'service_controller_nodesync_latency_seconds',
    help: 'How long it took from a change of Nodes until a balancer had followed it.',
    labels: [],
    buckets: BACKEND_SYNC_BUCKETS,
  },
  backendUpdateLatency: {
    type: 'histogram',
    name: 'service_controller_update_loadbalancer_host_latency_seconds',
    help: "How long the calls that changed one Service's backends took.",
    labels: [],
    buckets: BACKEND_SYNC_BUCKETS,
  },
  services: {
    type: 'gauge',
    name: 'outrigger_services',
    help: 'Services with a load balancer, by state: ready, pending, failed, paused or deleting.',
    labels: ['state'],
  },
  backendsHealthy: {
    type: 'gauge',
    name: 'outrigger_service_backends_healthy',
    help: "1 if every listener of the Service's balancer has a healthy backend, 0 if not, and absent if that is unknown.",
    // Prometheus gives `namespace` and `service` to the controller's own.
    labels: ['service_namespace', 'service_name'],
  },
  timeToReady: {
    type: 'histogram',
    name: 'outrigger_service_time_to_ready_seconds',
    help: 'How long a Service waited for its first address, from when the controller saw it.',
    labels: [],
    buckets: [0.5, 1, 2, 5, 10, 30, 60, 120, 300, 900],
  },
  orphans: {
    type: 'gauge',
    name: 'outrigger_orphans',
    help: 'Resources whose Service is gone, as of the last sweep: load_balancer, rule, target_group or security_group.',
    labels: ['kind'],
  },
  retainedBalancers: {
    type: 'gauge',
    name: 'outrigger_retained_load_balancers',
    help: 'Balancers that a deleted Service has left behind on purpose, as of the last sweep.',
    labels: [],
  },
  driftRepairs: {
    type: 'counter',
    name: 'outrigger_drift_repairs_total',
    help: 'Writes that undid a change made in the cloud, by the kind of write.',
    labels: ['step'],
  },
} as const satisfies Record<string, MetricDefinition>;

type Definitions = typeof METRIC_DEFINITIONS;

type MetricOf<Definition extends MetricDefinition> = {
  counter: Counter<Definition['labels'][number]>;
  gauge: Gauge<Definition['labels'][number]>;
  histogram: Histogram<Definition['labels'][number]>;
}[Definition['type']];

export type Metrics = { readonly registry: Registry; readonly onScrape: typeof onScrape } & {
  readonly [Name in keyof Definitions]: MetricOf<Definitions[Name]>;
};

export function createMetrics(): Metrics {
  const registry = new Registry();
  const metrics = Object.entries(METRIC_DEFINITIONS).map(([property, definition]) => [
    property,
    register(registry, definition),
  ]);
  return { registry, onScrape, ...Object.fromEntries(metrics) } as Metrics;
}

/** For a gauge that is cheaper to work out when asked. It starts empty each time. */
function onScrape<Label extends string>(gauge: Gauge<Label>, fill: (gauge: Gauge<Label>) => void): void {
  Object.assign(gauge, {
    collect() {
      gauge.reset();
      fill(gauge);
    },
  });
}

function register(registry: Registry, definition: MetricDefinition): Counter | Gauge | Histogram {
  const { type, name, help, labels, buckets = [] } = definition;
  const options = { name, help, labelNames: labels, registers: [registry] };
  switch (type) {
    case 'counter':
      return new Counter(options);
    case 'gauge':
      return new Gauge(options);
    case 'histogram':
      return new Histogram({ ...options, buckets: [...buckets] });
  }
}
