# The cluster-autoscaler with Outrigger as its sidecar: see docs/autoscaling.md.
# These are the sidecar's rights. Bind the cluster-autoscaler's own roles to the same ServiceAccount.
apiVersion: v1
kind: ServiceAccount
metadata: { name: cluster-autoscaler, namespace: kube-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: outrigger-autoscaler, namespace: kube-system }
rules:
  - { apiGroups: [outrigger.ccm], resources: [nodepools], verbs: [list] }
  - { apiGroups: [outrigger.ccm], resources: [machines], verbs: [list, create, delete] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: outrigger-autoscaler, namespace: kube-system }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: outrigger-autoscaler }
subjects:
  - { kind: ServiceAccount, name: cluster-autoscaler, namespace: kube-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: outrigger-autoscaler }
rules:
  - { apiGroups: [''], resources: [nodes], verbs: [list, watch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: outrigger-autoscaler }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: outrigger-autoscaler }
subjects:
  - { kind: ServiceAccount, name: cluster-autoscaler, namespace: kube-system }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: outrigger-autoscaler, namespace: kube-system }
data:
  cloud-config.yaml: |
    address: 127.0.0.1:8086
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: cluster-autoscaler, namespace: kube-system }
spec:
  replicas: 1
  selector:
    matchLabels: { app.kubernetes.io/name: cluster-autoscaler }
  template:
    metadata:
      labels: { app.kubernetes.io/name: cluster-autoscaler }
    spec:
      serviceAccountName: cluster-autoscaler
      # The sidecar's port has no authentication. On the host network, all of the Node could reach it.
      hostNetwork: false
      priorityClassName: system-cluster-critical
      # On the control plane, it still runs when every pool is empty.
      nodeSelector: { node-role.kubernetes.io/control-plane: '' }
      tolerations:
        - { key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule }
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: outrigger
          image: localhost/outrigger:0.2.0
          args: [autoscaler, --nodepool-namespace=kube-system]
          resources:
            requests: { cpu: 10m, memory: 128Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
        - name: cluster-autoscaler
          # Use the minor version of your cluster.
          image: registry.k8s.io/autoscaling/cluster-autoscaler:v1.34.2
          command:
            - /cluster-autoscaler
            - --cloud-provider=externalgrpc
            - --cloud-config=/etc/outrigger/cloud-config.yaml
          resources:
            requests: { cpu: 100m, memory: 300Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: cloud-config, mountPath: /etc/outrigger, readOnly: true }
      volumes:
        - name: cloud-config
          configMap: { name: outrigger-autoscaler }
