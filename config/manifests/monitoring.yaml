# Rendered from config/chart by "npm run manifests".
---
# The serving certificate is self-signed, so Prometheus shows a token that is good for nothing but metrics.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: outrigger-metrics
  namespace: kube-system
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: outrigger-metrics
  namespace: kube-system
  annotations:
    kubernetes.io/service-account.name: outrigger-metrics
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: outrigger-metrics
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: outrigger-metrics
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: outrigger-metrics
subjects:
  - kind: ServiceAccount
    name: outrigger-metrics
    namespace: kube-system
---
apiVersion: v1
kind: Service
metadata:
  name: outrigger
  namespace: kube-system
  labels:
    app.kubernetes.io/name: outrigger
    app.kubernetes.io/component: controller
spec:
  clusterIP: None
  # A replica that is not ready has the metrics that say why.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: outrigger
    app.kubernetes.io/component: controller
  ports:
    - name: https
      port: 10258
      targetPort: https
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: outrigger
  namespace: kube-system
  labels:
    app.kubernetes.io/component: monitoring
    app.kubernetes.io/name: outrigger
spec:
  groups:
  - name: outrigger
    rules:
    - alert: OutriggerNoLeader
      annotations:
        summary: No replica is seen to lead, so new Nodes and Services wait.
      expr: absent(leader_election_master_status{job="outrigger"} == 1)
      for: 5m
      labels:
        severity: critical
    - alert: OutriggerReplicaDown
      annotations:
        summary: '{{ $labels.instance }} cannot be scraped. Read its log.'
      expr: up{job="outrigger"} == 0
      for: 15m
      labels:
        severity: warning
    - alert: OutriggerWatchStale
      annotations:
        summary: '{{ $labels.instance }} has stopped getting watch events for {{ $labels.resource
          }} from the API server.'
      expr: outrigger_watch_age_seconds{job="outrigger"} > 180
      for: 5m
      labels:
        severity: warning
    - alert: OutriggerCloudRightMissing
      annotations:
        summary: The cloud policy denies {{ $labels.action }}. Allow it.
      expr: max by (action) (outrigger_cloud_missing_rights{job="outrigger"}) > 0
      for: 5m
      labels:
        severity: warning
    - alert: OutriggerCloudCallsFailing
      annotations:
        summary: Most cloud calls fail. Run outrigger doctor.
      expr: |
        sum(rate(cloudprovider_aws_api_request_errors{job="outrigger"}[10m]))
          > (sum(rate(cloudprovider_aws_api_request_duration_seconds_count{job="outrigger"}[10m])) or vector(0))
      for: 15m
      labels:
        severity: critical
    - alert: OutriggerThrottled
      annotations:
        summary: The cloud keeps throttling calls. Raise --cloud-resync-period, or find
          who else uses the account.
      expr: sum(rate(cloudprovider_aws_api_throttled_requests_total{job="outrigger"}[10m]))
        > 0.1
      for: 30m
      labels:
        severity: warning
    - alert: OutriggerServicesFailed
      annotations:
        summary: 'Services whose load balancer fails: {{ $value }}. Their LoadBalancerReady
          condition says why.'
      expr: max(outrigger_services{job="outrigger",state="failed"}) > 0
      for: 15m
      labels:
        severity: warning
    - alert: OutriggerServicesStuck
      annotations:
        summary: Some Service has been {{ $labels.state }} at every moment of the last
          hour.
      expr: max by (state) (outrigger_services{job="outrigger",state=~"pending|deleting"})
        > 0
      for: 1h
      labels:
        severity: warning
    - alert: OutriggerBackendsUnhealthy
      annotations:
        summary: A listener has no healthy backend. Run outrigger inspect {{ $labels.service_namespace
          }}/{{ $labels.service_name }}.
      expr: min by (service_namespace, service_name) (outrigger_service_backends_healthy{job="outrigger"})
        == 0
      for: 15m
      labels:
        severity: warning
    - alert: OutriggerQueueStuck
      annotations:
        summary: A reconcile in the {{ $labels.name }} queue has run for over ten minutes.
      expr: max by (name) (workqueue_longest_running_processor_seconds{job="outrigger"})
        > 600
      for: 5m
      labels:
        severity: warning
    - alert: OutriggerRepeatedDrift
      annotations:
        summary: Something else keeps changing the load balancers, and {{ $labels.step
          }} keeps undoing it.
      expr: sum by (step) (increase(outrigger_drift_repairs_total{job="outrigger"}[1h]))
        > 10
      labels:
        severity: warning
    - alert: OutriggerNodeDeletionHeld
      annotations:
        summary: Nodes without a visible instance are kept ({{ $labels.reason }}). Their
          events say why.
      expr: max by (reason) (outrigger_node_deletions_held{job="outrigger"}) > 0
      for: 30m
      labels:
        severity: warning
    - alert: OutriggerOrphans
      annotations:
        summary: Cloud resources have outlived their Service ({{ $labels.kind }}). Run
          outrigger orphans.
      expr: max by (kind) (outrigger_orphans{job="outrigger"}) > 0
      for: 6h
      labels:
        severity: info
    - alert: OutriggerNodePoolsNotServed
      annotations:
        summary: The node pools in {{ $labels.pool_namespace }} are not served. Apply
          the CRDs, or grant the rights that the log names.
      expr: max by (pool_namespace) (outrigger_nodepools_served{job="outrigger"}) ==
        0
      for: 10m
      labels:
        severity: warning
    - alert: OutriggerNodePoolNotReady
      annotations:
        summary: The node pool {{ $labels.pool }} lacks Ready Nodes, or cannot launch.
          Its Ready condition says why.
      expr: max by (pool) (outrigger_nodepool_condition{job="outrigger",condition="Ready"})
        == 0
      for: 30m
      labels:
        severity: warning
    - alert: OutriggerRepairPaused
      annotations:
        summary: So many Nodes of {{ $labels.pool }} are unready that none is replaced.
          Check the network and the control plane.
      expr: max by (pool) (outrigger_nodepool_condition{job="outrigger",condition="RepairPaused"})
        == 1
      for: 10m
      labels:
        severity: warning
    - alert: OutriggerDrainStuck
      annotations:
        summary: Some Machine of {{ $labels.pool }} has been draining at every moment
          of the last two hours. Its Ready condition says why.
      expr: max by (pool) (outrigger_machines{job="outrigger",phase="Draining"}) > 0
      for: 2h
      labels:
        severity: warning
    - alert: OutriggerStrayInstances
      annotations:
        summary: 'Instances have outlived their Machine (joined: {{ $labels.joined }}).
          Run outrigger orphans.'
      expr: max by (joined) (outrigger_stray_instances{job="outrigger"}) > 0
      for: 1h
      labels:
        severity: warning
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: outrigger
  namespace: kube-system
  labels:
    app.kubernetes.io/component: monitoring
    app.kubernetes.io/name: outrigger
spec:
  # Gives job="outrigger", which the alerts and the dashboard select.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: outrigger
      app.kubernetes.io/component: controller
  endpoints:
    - port: https
      scheme: https
      path: /metrics
      interval: 30s
      # Or else the `service` label of the cloud metrics is renamed.
      honorLabels: true
      authorization:
        credentials: { name: outrigger-metrics, key: token }
      tlsConfig:
        insecureSkipVerify: true
