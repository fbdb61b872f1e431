/** Part of `METRIC_DEFINITIONS`. They have no series until node pools are switched on. */
export const POOL_METRICS = {
  nodePoolsServed: {
    type: 'gauge',
    name: 'outrigger_nodepools_served',
    help: 'On the leader, 1 once the CRDs and the Kubernetes rights let it serve node pools, and 0 until then.',
    labels: ['pool_namespace'],
  },
  nodePoolCondition: {
    type: 'gauge',
    name: 'outrigger_nodepool_condition',
    help: "1 if the pool's condition is True, and 0 if not: Ready, UpToDate or RepairPaused.",
    labels: ['pool', 'condition'],
  },
  machines: {
    type: 'gauge',
    name: 'outrigger_machines',
    help: 'Machines, by pool and phase.',
    labels: ['pool', 'phase'],
  },
  machineLaunches: {
    type: 'counter',
    name: 'outrigger_machine_launches_total',
    help: 'Requests to launch an instance, by result: launched, refused or unclear.',
    labels: ['pool', 'result'],
  },
  strayInstances: {
    type: 'gauge',
    name: 'outrigger_stray_instances',
    help: 'Instances that were launched for a Machine and have none, as of the last sweep, by whether they have joined.',
    labels: ['joined'],
  },
  bootstrapRequests: {
    type: 'counter',
    name: 'outrigger_bootstrap_requests_total',
    help: "Requests for a new instance's secrets, by HTTP status.",
    labels: ['code'],
  },
} as const;
