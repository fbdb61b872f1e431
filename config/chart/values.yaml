# Required: osc for Outscale, or aws.
cloudProvider: ''

image:
  # Build the image from the Dockerfile, push it, and name it here.
  repository: localhost/outrigger
  # Empty stands for the chart's appVersion.
  tag: ''
  # Such as sha256:0123..., to pin the image whatever its tag points to.
  digest: ''
  pullPolicy: IfNotPresent
imagePullSecrets: []

# A Secret in the release's namespace that holds the access key. It may change at any time.
# Empty stands for osc-secret on Outscale, and on AWS for the role of the pod or its instance.
credentialsSecret: ''
# The text of the cloud config. An instance that carries its cluster's tag needs none.
cloudConfig: ''
clusterName: kubernetes
# The cluster's pod range. Setting it turns on the route controller.
clusterCIDR: ''
verbosity: 0
# For health checks and metrics, on the host's network.
securePort: 10258

leaderElection:
  # In kube-system. With the Go controllers' name, an old and a new pod never lead together.
  leaseName: cloud-controller-manager
  # Take the cloud controllers over from kube-controller-manager.
  migration: false

controller:
  enabled: true
# The controller DaemonSet's. Empty stands for a rolling update, one Node at a time. Leave maxSurge at 0,
# since two pods cannot share securePort.
updateStrategy: {}

# A Job that runs `outrigger doctor` and `outrigger plan` as the controller would run. It changes nothing.
preflight:
  enabled: false

# Workers that Outrigger launches: see docs/node-pools.md. Apply config/crds yourself. The chart leaves
# them out, since removing them would delete every Machine.
nodePools:
  enabled: false
  # The one namespace whose pools are served. It must exist.
  namespace: kube-system
  # The Secrets there that pools name in userData and credentials. The controller is granted each by name.
  secrets: []
  # For the deliveries Verified and Kubeadm.
  bootstrap:
    # On the host's network. 0 turns the endpoint off. Its keys are in the Secret outrigger-bootstrap, which
    # the controller makes. In kube-system it may do so only with `kubeadm`: else make that Secret by hand.
    port: 0
    # Where instances look for the port. Empty stands for the control-plane Nodes' internal IPs.
    addresses: []
    # Lets the controller read kube-public/cluster-info, and create and delete Secrets in kube-system,
    # which is close to cluster-admin.
    kubeadm: false

# From here to the labeler, every value applies to the controller and the preflight Job alike.
extraArgs: []
env: []
extraVolumes: []
extraVolumeMounts: []
serviceAccount:
  name: outrigger
  annotations: {}
podLabels: {}
podAnnotations: {}
priorityClassName: system-cluster-critical
resources:
  requests:
    cpu: 100m
    memory: 160Mi
  limits:
    memory: 1Gi
nodeSelector: {}
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        - matchExpressions:
            - { key: node-role.kubernetes.io/control-plane, operator: Exists }
        - matchExpressions:
            - { key: node-role.kubernetes.io/controlplane, operator: Exists }
        - matchExpressions:
            - { key: node-role.kubernetes.io/master, operator: Exists }
tolerations:
  - { key: node.cloudprovider.kubernetes.io/uninitialized, operator: Exists }
  # A Node is not Ready until its network plugin runs, and that may wait for this controller.
  - { key: node.kubernetes.io/not-ready, operator: Exists }
  - { key: node.kubernetes.io/network-unavailable, operator: Exists }
  - { key: node-role.kubernetes.io/control-plane, operator: Exists }
  - { key: node-role.kubernetes.io/controlplane, operator: Exists }
  - { key: node-role.kubernetes.io/master, operator: Exists }
  - { key: node-role.kubernetes.io/etcd, operator: Exists }
  - { key: CriticalAddonsOnly, operator: Exists }

# Outscale only: a pod on every Node that labels it with the cluster and server of its VM.
labeler:
  enabled: false
  env: []
  resources:
    requests:
      cpu: 5m
      memory: 96Mi
    limits:
      memory: 256Mi
  nodeSelector:
    kubernetes.io/os: linux
  tolerations:
    - operator: Exists

monitoring:
  # These two need the Prometheus operator.
  serviceMonitor: false
  alerts: false
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: false
  # For all three, so that the selectors of Prometheus and Grafana find them.
  labels: {}
  interval: 30s
