import assert from 'node:assert/strict';
import { freePort } from '../../../sandbox/processes/ports.ts';
import { eventually } from '../../support/rig.ts';
import { visit } from '../../unit/cli/https.ts';
import { createBalancingWorld } from '../balancers/fixture.ts';

/** The type of each, and then its labels. */
const METRICS = {
  cloudprovider_aws_api_request_duration_seconds: 'histogram request',
  cloudprovider_aws_api_request_errors: 'counter request',
  cloudprovider_aws_api_response_status_total: 'counter operation service status_code',
  cloudprovider_aws_api_throttled_requests_total: 'counter operation_name',
  cloudprovider_aws_tagging_controller_work_item_errors_total: 'counter error_type instance_id',
  kubernetes_build_info: 'gauge compiler git_version major minor platform',
  leader_election_master_status: 'gauge name',
  leader_election_slowpath_total: 'counter name',
  node_controller_cloud_provider_taint_removal_delay_seconds: 'histogram',
  node_controller_initial_node_sync_delay_seconds: 'histogram',
  outrigger_cloud_call_rate_limit: 'gauge class',
  outrigger_cloud_call_wait_seconds: 'histogram priority',
  outrigger_cloud_missing_rights: 'gauge action',
  outrigger_drift_repairs_total: 'counter step',
  outrigger_inventory_age_seconds: 'gauge kind',
  outrigger_leader_election_errors_total: 'counter name',
  outrigger_node_deletions_held: 'gauge reason',
  outrigger_orphans: 'gauge kind',
  outrigger_service_time_to_ready_seconds: 'histogram',
  outrigger_services: 'gauge state',
  outrigger_watch_age_seconds: 'gauge resource',
  rest_client_rate_limiter_duration_seconds: 'histogram host verb',
  rest_client_request_duration_seconds: 'histogram host verb',
  rest_client_request_retries_total: 'counter code host verb',
  rest_client_request_size_bytes: 'histogram host verb',
  rest_client_requests_total: 'counter code host method',
  rest_client_response_size_bytes: 'histogram host verb',
  route_controller_route_sync_total: 'counter',
  running_managed_controllers: 'gauge manager name',
  service_controller_loadbalancer_sync_total: 'counter',
  service_controller_nodesync_error_total: 'counter',
  service_controller_nodesync_latency_seconds: 'histogram',
  service_controller_update_loadbalancer_host_latency_seconds: 'histogram',
  tagging_controller_inital_node_tagging_delay_seconds: 'histogram',
  workqueue_adds_total: 'counter name',
  workqueue_depth: 'gauge name',
  workqueue_longest_running_processor_seconds: 'gauge name',
  workqueue_queue_duration_seconds: 'histogram name',
  workqueue_retries_total: 'counter name',
  workqueue_unfinished_work_seconds: 'gauge name',
  workqueue_work_duration_seconds: 'histogram name',
};

/** These have no series until the API server misbehaves, so their labels cannot be seen here. */
const WITHOUT_SERIES = [
  'leader_election_slowpath_total',
  'outrigger_leader_election_errors_total',
  'rest_client_request_retries_total',
];

/** The metric's type on the page, and the labels of its first series. */
function typeAndLabels(page: string, name: string) {
  const [, type] = RegExp(`^# TYPE ${name} (\\w+)$`, 'm').exec(page) ?? [];
  const [, series = ''] = RegExp(`^${name}(?:_count)?\\{(.*)\\} `, 'm').exec(page) ?? [];
  return [type, ...[...series.matchAll(/(\w+)="[^"]*"/g)].map(([, label]) => label)];
}

describe('the metrics of release 0.1.0', () => {
  it('are all still served, with the same types and labels', async () => {
    const world = await createBalancingWorld({ dialect: 'aws' });
    const { cloud } = world;
    const port = await freePort();
    const gone = await world.joinNode({ tainted: false, ready: false });
    cloud.state.instances.delete(gone.instance.id);
    await world.startSweeping({
      args: [
        `--secure-port=${port}`,
        '--bind-address=127.0.0.1',
        '--authorization-always-allow-paths=/metrics',
        '--leader-elect',
        '--controllers=*,tagging',
        '--tags=team=shop',
      ],
    });

    // A series appears only once there is something to count: a throttled call, a repair and a denial.
    cloud.faults.throttle('ConfigureHealthCheck', { count: 1 });
    await world.serve();
    world.balancerOf().healthCheck.interval = 99;
    await eventually(() => world.balancerOf().healthCheck.interval !== 99);
    cloud.faults.deny('ModifyLoadBalancerAttributes');
    await world.annotate({ 'connection-idle-timeout': '90' });

    await eventually(async () => {
      const { body } = await visit(port, '/metrics');
      const missing = Object.entries(METRICS).flatMap(([name, text]) => {
        const [type, ...labels] = text.split(' ');
        const served = typeAndLabels(body, name);
        const expected = WITHOUT_SERIES.includes(name) ? [type] : [type, ...labels];
        return expected.filter((word) => !served.includes(word)).map((word) => `${name}: ${word}`);
      });
      assert.deepEqual(missing, []);
    });
  });
});
