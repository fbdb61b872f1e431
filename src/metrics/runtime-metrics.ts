const WAIT_BUCKETS = [0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60];
const SIZE_BUCKETS = [64, 256, 512, 1024, 4096, 16_384, 65_536, 262_144, 1_048_576, 4_194_304, 16_777_216];

/** The metrics of the process itself, whichever controllers it runs. */
export const RUNTIME_METRICS = {
  restClientWait: {
    type: 'histogram',
    name: 'rest_client_rate_limiter_duration_seconds',
    help: 'How long a request to the Kubernetes API server waited for its turn.',
    labels: ['verb', 'host'],
    buckets: WAIT_BUCKETS,
  },
  restClientRequestSize: {
    type: 'histogram',
    name: 'rest_client_request_size_bytes',
    help: 'The size of a request to the Kubernetes API server.',
    labels: ['verb', 'host'],
    buckets: SIZE_BUCKETS,
  },
  restClientResponseSize: {
    type: 'histogram',
    name: 'rest_client_response_size_bytes',
    help: 'The uncompressed size of a successful answer from the Kubernetes API server.',
    labels: ['verb', 'host'],
    buckets: SIZE_BUCKETS,
  },
  restClientRetries: {
    type: 'counter',
    name: 'rest_client_request_retries_total',
    help: 'Requests to the Kubernetes API server that were refused and sent again.',
    labels: ['code', 'verb', 'host'],
  },
  watchAge: {
    type: 'gauge',
    name: 'outrigger_watch_age_seconds',
    help: 'Time since the API server last showed a cache to be current. Up to a minute is normal.',
    labels: ['resource'],
  },
  leaderStatus: {
    type: 'gauge',
    name: 'leader_election_master_status',
    help: '1 while this process holds the Lease, and 0 while it stands by.',
    labels: ['name'],
  },
  leaderSlowPath: {
    type: 'counter',
    name: 'leader_election_slowpath_total',
    help: 'Renewals for which the leader had to read the Lease again.',
    labels: ['name'],
  },
  leaderErrors: {
    type: 'counter',
    name: 'outrigger_leader_election_errors_total',
    help: 'Failures to read or write the Lease. Losing a race for it is not one.',
    labels: ['name'],
  },
  runningControllers: {
    type: 'gauge',
    name: 'running_managed_controllers',
    help: '1 for each controller that runs in this process.',
    labels: ['name', 'manager'],
  },
  buildInfo: {
    type: 'gauge',
    name: 'kubernetes_build_info',
    help: "Always 1. The labels give Outrigger's version, and `compiler` the version of Node.js.",
    labels: ['major', 'minor', 'git_version', 'compiler', 'platform'],
  },
  cloudResponseStatus: {
    type: 'counter',
    name: 'cloudprovider_aws_api_response_status_total',
    help: 'Cloud answers with a status of 400 or above, on either cloud.',
    labels: ['service', 'operation', 'status_code'],
  },
  cloudCallWait: {
    type: 'histogram',
    name: 'outrigger_cloud_call_wait_seconds',
    help: 'How long a cloud call waited for its turn, as `urgent` or `background` work.',
    labels: ['priority'],
    buckets: WAIT_BUCKETS,
  },
  cloudCallRateLimit: {
    type: 'gauge',
    name: 'outrigger_cloud_call_rate_limit',
    help: 'The calls a second now allowed to a class of cloud calls. It falls on throttling.',
    labels: ['class'],
  },
  cloudMissingRights: {
    type: 'gauge',
    name: 'outrigger_cloud_missing_rights',
    help: '1 for each required action that the cloud policy denies. That of a capability is not counted.',
    labels: ['action'],
  },
  cloudCapability: {
    type: 'gauge',
    name: 'outrigger_cloud_capability',
    help: '1 for each capability, with its state: `on`, `off` or `unknown`.',
    labels: ['capability', 'state'],
  },
  inventoryAge: {
    type: 'gauge',
    name: 'outrigger_inventory_age_seconds',
    help: 'Time since the leader last listed a kind of cloud resource. Absent until it has.',
    labels: ['kind'],
  },
} as const;
