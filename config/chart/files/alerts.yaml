# Every rule expects the scrape job to be called outrigger.
groups:
  - name: outrigger
    rules:
      - alert: OutriggerNoLeader
        expr: absent(leader_election_master_status{job="outrigger"} == 1)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No replica is seen to lead, so new Nodes and Services wait.

      - alert: OutriggerReplicaDown
        expr: up{job="outrigger"} == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} cannot be scraped. Read its log.'

      - alert: OutriggerWatchStale
        expr: outrigger_watch_age_seconds{job="outrigger"} > 180
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} has stopped getting watch events for {{ $labels.resource }} from the API server.'

      - alert: OutriggerCloudRightMissing
        expr: max by (action) (outrigger_cloud_missing_rights{job="outrigger"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The cloud policy denies {{ $labels.action }}. Allow it.

      # Without vector(0) it would miss total failure, when no success has ever been counted.
      - alert: OutriggerCloudCallsFailing
        expr: |
          sum(rate(cloudprovider_aws_api_request_errors{job="outrigger"}[10m]))
            > (sum(rate(cloudprovider_aws_api_request_duration_seconds_count{job="outrigger"}[10m])) or vector(0))
        for: 15m
        labels: { severity: critical }
        annotations:
          summary: Most cloud calls fail. Run outrigger doctor.

      - alert: OutriggerThrottled
        expr: sum(rate(cloudprovider_aws_api_throttled_requests_total{job="outrigger"}[10m])) > 0.1
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: The cloud keeps throttling calls. Raise --cloud-resync-period, or find who else uses the account.

      - alert: OutriggerServicesFailed
        expr: max(outrigger_services{job="outrigger",state="failed"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: 'Services whose load balancer fails: {{ $value }}. Their LoadBalancerReady condition says why.'

      - alert: OutriggerServicesStuck
        expr: max by (state) (outrigger_services{job="outrigger",state=~"pending|deleting"}) > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: Some Service has been {{ $labels.state }} at every moment of the last hour.

      - alert: OutriggerBackendsUnhealthy
        expr: min by (service_namespace, service_name) (outrigger_service_backends_healthy{job="outrigger"}) == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: 'A listener has no healthy backend. Run outrigger inspect {{ $labels.service_namespace }}/{{ $labels.service_name }}.'

      - alert: OutriggerQueueStuck
        expr: max by (name) (workqueue_longest_running_processor_seconds{job="outrigger"}) > 600
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A reconcile in the {{ $labels.name }} queue has run for over ten minutes.

      - alert: OutriggerRepeatedDrift
        expr: sum by (step) (increase(outrigger_drift_repairs_total{job="outrigger"}[1h])) > 10
        labels: { severity: warning }
        annotations:
          summary: Something else keeps changing the load balancers, and {{ $labels.step }} keeps undoing it.

      - alert: OutriggerNodeDeletionHeld
        expr: max by (reason) (outrigger_node_deletions_held{job="outrigger"}) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: 'Nodes without a visible instance are kept ({{ $labels.reason }}). Their events say why.'

      - alert: OutriggerOrphans
        expr: max by (kind) (outrigger_orphans{job="outrigger"}) > 0
        for: 6h
        labels: { severity: info }
        annotations:
          summary: 'Cloud resources have outlived their Service ({{ $labels.kind }}). Run outrigger orphans.'

      - alert: OutriggerNodePoolsNotServed
        expr: max by (pool_namespace) (outrigger_nodepools_served{job="outrigger"}) == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: 'The node pools in {{ $labels.pool_namespace }} are not served. Apply the CRDs, or grant the rights that the log names.'

      # Twice the default joinTimeout, since a pool is not Ready while it grows.
      - alert: OutriggerNodePoolNotReady
        expr: max by (pool) (outrigger_nodepool_condition{job="outrigger",condition="Ready"}) == 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: 'The node pool {{ $labels.pool }} lacks Ready Nodes, or cannot launch. Its Ready condition says why.'

      - alert: OutriggerRepairPaused
        expr: max by (pool) (outrigger_nodepool_condition{job="outrigger",condition="RepairPaused"}) == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: 'So many Nodes of {{ $labels.pool }} are unready that none is replaced. Check the network and the control plane.'

      - alert: OutriggerDrainStuck
        expr: max by (pool) (outrigger_machines{job="outrigger",phase="Draining"}) > 0
        for: 2h
        labels: { severity: warning }
        annotations:
          summary: 'Some Machine of {{ $labels.pool }} has been draining at every moment of the last two hours. Its Ready condition says why.'

      - alert: OutriggerStrayInstances
        expr: max by (joined) (outrigger_stray_instances{job="outrigger"}) > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: 'Instances have outlived their Machine (joined: {{ $labels.joined }}). Run outrigger orphans.'
