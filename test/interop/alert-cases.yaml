# For `promtool test rules`. Each alert is checked once while quiet and once while firing.
rule_files: [../../config/chart/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: OutriggerNoLeader fires when only standbys are left
    interval: 1m
    input_series:
      - series: leader_election_master_status{job="outrigger",instance="a"}
        values: 1x10 0x20
      - series: leader_election_master_status{job="outrigger",instance="b"}
        values: 0x30
    alert_rule_test:
      - { alertname: OutriggerNoLeader, eval_time: 14m, exp_alerts: [] }
      - alertname: OutriggerNoLeader
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: 'No replica is seen to lead, so new Nodes and Services wait.'

  - name: OutriggerReplicaDown outlasts a restart
    interval: 1m
    input_series:
      - series: up{job="outrigger",instance="a"}
        values: 0x30
      - series: up{job="outrigger",instance="b"}
        values: 1x30
    alert_rule_test:
      - { alertname: OutriggerReplicaDown, eval_time: 10m, exp_alerts: [] }
      - alertname: OutriggerReplicaDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, job: outrigger, instance: a }
            exp_annotations:
              summary: 'a cannot be scraped. Read its log.'

  - name: OutriggerWatchStale lets a minute pass
    interval: 1m
    input_series:
      - series: outrigger_watch_age_seconds{job="outrigger",instance="a",resource="nodes"}
        values: 0+60x20
      - series: outrigger_watch_age_seconds{job="outrigger",instance="a",resource="services"}
        values: 60x20
    alert_rule_test:
      - { alertname: OutriggerWatchStale, eval_time: 6m, exp_alerts: [] }
      - alertname: OutriggerWatchStale
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: warning, job: outrigger, instance: a, resource: nodes }
            exp_annotations:
              summary: 'a has stopped getting watch events for nodes from the API server.'

  - name: OutriggerCloudRightMissing fires once for all replicas
    interval: 1m
    input_series:
      - series: outrigger_cloud_missing_rights{job="outrigger",instance="a",action="ec2:CreateTags"}
        values: 1x10
      - series: outrigger_cloud_missing_rights{job="outrigger",instance="b",action="ec2:CreateTags"}
        values: 1x10
    alert_rule_test:
      - { alertname: OutriggerCloudRightMissing, eval_time: 3m, exp_alerts: [] }
      - alertname: OutriggerCloudRightMissing
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, action: 'ec2:CreateTags' }
            exp_annotations:
              summary: 'The cloud policy denies ec2:CreateTags. Allow it.'

  - name: OutriggerCloudCallsFailing ignores a few failures
    interval: 1m
    input_series:
      - series: cloudprovider_aws_api_request_errors{job="outrigger"}
        values: 0+1x30 30+50x30
      - series: cloudprovider_aws_api_request_duration_seconds_count{job="outrigger"}
        values: 0+10x60
    alert_rule_test:
      - { alertname: OutriggerCloudCallsFailing, eval_time: 30m, exp_alerts: [] }
      - alertname: OutriggerCloudCallsFailing
        eval_time: 55m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: 'Most cloud calls fail. Run outrigger doctor.'

  - name: OutriggerCloudCallsFailing fires when no call has ever succeeded
    interval: 1m
    input_series:
      - series: cloudprovider_aws_api_request_errors{job="outrigger"}
        values: 0+1x30
    alert_rule_test:
      - { alertname: OutriggerCloudCallsFailing, eval_time: 10m, exp_alerts: [] }
      - alertname: OutriggerCloudCallsFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: 'Most cloud calls fail. Run outrigger doctor.'

  - name: OutriggerThrottled ignores light throttling
    interval: 1m
    input_series:
      - series: cloudprovider_aws_api_throttled_requests_total{job="outrigger"}
        values: 0+1x60 60+30x60
    alert_rule_test:
      - { alertname: OutriggerThrottled, eval_time: 60m, exp_alerts: [] }
      - alertname: OutriggerThrottled
        eval_time: 110m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: 'The cloud keeps throttling calls. Raise --cloud-resync-period, or find who else uses the account.'

  - name: OutriggerServicesFailed counts only failed ones
    interval: 1m
    input_series:
      - series: outrigger_services{job="outrigger",state="failed"}
        values: 0x20 2x20
      - series: outrigger_services{job="outrigger",state="ready"}
        values: 9x40
    alert_rule_test:
      - { alertname: OutriggerServicesFailed, eval_time: 30m, exp_alerts: [] }
      - alertname: OutriggerServicesFailed
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: 'Services whose load balancer fails: 2. Their LoadBalancerReady condition says why.'

  - name: OutriggerServicesStuck spares paused ones
    interval: 1m
    input_series:
      - series: outrigger_services{job="outrigger",state="deleting"}
        values: 1x70
      - series: outrigger_services{job="outrigger",state="pending"}
        values: 1x30 0 1x40
      - series: outrigger_services{job="outrigger",state="paused"}
        values: 1x70
    alert_rule_test:
      - { alertname: OutriggerServicesStuck, eval_time: 50m, exp_alerts: [] }
      - alertname: OutriggerServicesStuck
        eval_time: 65m
        exp_alerts:
          - exp_labels: { severity: warning, state: deleting }
            exp_annotations:
              summary: 'Some Service has been deleting at every moment of the last hour.'

  - name: OutriggerQueueStuck names the queue
    interval: 1m
    input_series:
      - series: workqueue_longest_running_processor_seconds{job="outrigger",name="service"}
        values: 0+60x20
    alert_rule_test:
      - { alertname: OutriggerQueueStuck, eval_time: 12m, exp_alerts: [] }
      - alertname: OutriggerQueueStuck
        eval_time: 18m
        exp_alerts:
          - exp_labels: { severity: warning, name: service }
            exp_annotations:
              summary: 'A reconcile in the service queue has run for over ten minutes.'

  - name: OutriggerRepeatedDrift ignores a single repair
    interval: 1m
    input_series:
      - series: outrigger_drift_repairs_total{job="outrigger",step="authorize"}
        values: 0x30 1x30 1+1x30
    alert_rule_test:
      - { alertname: OutriggerRepeatedDrift, eval_time: 60m, exp_alerts: [] }
      - alertname: OutriggerRepeatedDrift
        eval_time: 90m
        exp_alerts:
          - exp_labels: { severity: warning, step: authorize }
            exp_annotations:
              summary: 'Something else keeps changing the load balancers, and authorize keeps undoing it.'

  - name: OutriggerNodeDeletionHeld outlasts the usual wait for proof
    interval: 1m
    input_series:
      - series: outrigger_node_deletions_held{job="outrigger",reason="a"}
        values: 1x40
      - series: outrigger_node_deletions_held{job="outrigger",reason="b"}
        values: 1x6 0x34
    alert_rule_test:
      - { alertname: OutriggerNodeDeletionHeld, eval_time: 10m, exp_alerts: [] }
      - alertname: OutriggerNodeDeletionHeld
        eval_time: 35m
        exp_alerts:
          - exp_labels: { severity: warning, reason: a }
            exp_annotations:
              summary: 'Nodes without a visible instance are kept (a). Their events say why.'

  - name: OutriggerOrphans leaves time for a restore
    interval: 1m
    input_series:
      - series: outrigger_orphans{job="outrigger",kind="a"}
        values: 1x400
      - series: outrigger_orphans{job="outrigger",kind="b"}
        values: 0x400
    alert_rule_test:
      - { alertname: OutriggerOrphans, eval_time: 5h, exp_alerts: [] }
      - alertname: OutriggerOrphans
        eval_time: 390m
        exp_alerts:
          - exp_labels: { severity: info, kind: a }
            exp_annotations:
              summary: 'Cloud resources have outlived their Service (a). Run outrigger orphans.'

  - name: OutriggerBackendsUnhealthy names the Service
    interval: 1m
    input_series:
      - series: outrigger_service_backends_healthy{job="outrigger",service_namespace="shop",service_name="web"}
        values: 1x5 0x30
      - series: outrigger_service_backends_healthy{job="outrigger",service_namespace="shop",service_name="api"}
        values: 1x35
    alert_rule_test:
      - { alertname: OutriggerBackendsUnhealthy, eval_time: 15m, exp_alerts: [] }
      - alertname: OutriggerBackendsUnhealthy
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning, service_namespace: shop, service_name: web }
            exp_annotations:
              summary: 'A listener has no healthy backend. Run outrigger inspect shop/web.'

  - name: OutriggerNodePoolsNotServed allows time to apply the CRDs
    interval: 1m
    input_series:
      - series: outrigger_nodepools_served{job="outrigger",pool_namespace="pools"}
        values: 0x20 1x10
    alert_rule_test:
      - { alertname: OutriggerNodePoolsNotServed, eval_time: 5m, exp_alerts: [] }
      - { alertname: OutriggerNodePoolsNotServed, eval_time: 25m, exp_alerts: [] }
      - alertname: OutriggerNodePoolsNotServed
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, pool_namespace: pools }
            exp_annotations:
              summary: 'The node pools in pools are not served. Apply the CRDs, or grant the rights that the log names.'

  - name: OutriggerNodePoolNotReady lets a pool grow
    interval: 1m
    input_series:
      - series: outrigger_nodepool_condition{job="outrigger",pool="a",condition="Ready"}
        values: 0x40
      - series: outrigger_nodepool_condition{job="outrigger",pool="b",condition="Ready"}
        values: 0x15 1x25
      - series: outrigger_nodepool_condition{job="outrigger",pool="b",condition="RepairPaused"}
        values: 0x40
    alert_rule_test:
      - { alertname: OutriggerNodePoolNotReady, eval_time: 25m, exp_alerts: [] }
      - alertname: OutriggerNodePoolNotReady
        eval_time: 35m
        exp_alerts:
          - exp_labels: { severity: warning, pool: a }
            exp_annotations:
              summary: 'The node pool a lacks Ready Nodes, or cannot launch. Its Ready condition says why.'

  - name: OutriggerRepairPaused names the pool
    interval: 1m
    input_series:
      - series: outrigger_nodepool_condition{job="outrigger",pool="a",condition="RepairPaused"}
        values: 1x20
      - series: outrigger_nodepool_condition{job="outrigger",pool="b",condition="RepairPaused"}
        values: 0x20
      - series: outrigger_nodepool_condition{job="outrigger",pool="b",condition="Ready"}
        values: 1x20
    alert_rule_test:
      - { alertname: OutriggerRepairPaused, eval_time: 5m, exp_alerts: [] }
      - alertname: OutriggerRepairPaused
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, pool: a }
            exp_annotations:
              summary: 'So many Nodes of a are unready that none is replaced. Check the network and the control plane.'

  - name: OutriggerDrainStuck ignores one drain after another
    interval: 1m
    input_series:
      - series: outrigger_machines{job="outrigger",pool="a",phase="Draining"}
        values: 1x140
      - series: outrigger_machines{job="outrigger",pool="b",phase="Draining"}
        values: 1x60 0x5 1x75
      - series: outrigger_machines{job="outrigger",pool="b",phase="Running"}
        values: 3x140
    alert_rule_test:
      - { alertname: OutriggerDrainStuck, eval_time: 110m, exp_alerts: [] }
      - alertname: OutriggerDrainStuck
        eval_time: 130m
        exp_alerts:
          - exp_labels: { severity: warning, pool: a }
            exp_annotations:
              summary: 'Some Machine of a has been draining at every moment of the last two hours. Its Ready condition says why.'

  - name: OutriggerStrayInstances leaves time for the sweep
    interval: 1m
    input_series:
      - series: outrigger_stray_instances{job="outrigger",joined="true"}
        values: 1x80
      - series: outrigger_stray_instances{job="outrigger",joined="false"}
        values: 1x12 0x68
    alert_rule_test:
      - { alertname: OutriggerStrayInstances, eval_time: 50m, exp_alerts: [] }
      - alertname: OutriggerStrayInstances
        eval_time: 70m
        exp_alerts:
          - exp_labels: { severity: warning, joined: 'true' }
            exp_annotations:
              summary: 'Instances have outlived their Machine (joined: true). Run outrigger orphans.'
