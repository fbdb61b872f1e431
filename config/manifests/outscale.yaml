# Rendered from config/chart by "npm run manifests".
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: outrigger
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: outrigger
rules:
  - apiGroups: ['']
    resources: [nodes]
    verbs: [list, watch, patch, delete]
  - apiGroups: ['']
    resources: [services]
    verbs: [list, watch]
  # A Service's finalizer goes through its status too, so the controller cannot change any spec.
  - apiGroups: ['']
    resources: [nodes/status, services/status]
    verbs: [patch]
  - apiGroups: ['']
    resources: [events]
    verbs: [create, patch]
  # These two guard /metrics.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: outrigger
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: outrigger
subjects:
  - kind: ServiceAccount
    name: outrigger
    namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: outrigger-election
  namespace: kube-system
rules:
  # RBAC cannot limit creation by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames:
      - cloud-controller-manager
    verbs: [get, watch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: outrigger-credentials
  namespace: kube-system
rules:
  - apiGroups: ['']
    resources: [secrets]
    resourceNames: ["osc-secret"]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: outrigger-election
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: outrigger-election
subjects:
  - kind: ServiceAccount
    name: outrigger
    namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: outrigger-client-ca
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: extension-apiserver-authentication-reader
subjects:
  - kind: ServiceAccount
    name: outrigger
    namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: outrigger-credentials
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: outrigger-credentials
subjects:
  - kind: ServiceAccount
    name: outrigger
    namespace: kube-system
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: outrigger
  namespace: kube-system
  labels:
    app.kubernetes.io/name: outrigger
    app.kubernetes.io/component: controller
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: outrigger
      app.kubernetes.io/component: controller
  template:
    metadata:
      labels:
        app.kubernetes.io/component: controller
        app.kubernetes.io/name: outrigger
    spec:
      containers:
        - name: outrigger
          image: "localhost/outrigger:0.2.0"
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          args:
            - --cloud-provider=osc
            - "--cluster-name=kubernetes"
            - --credentials-secret=kube-system/osc-secret
            - --configure-cloud-routes=false
            - --leader-elect-resource-name=cloud-controller-manager
            - --secure-port=10258
            - -v=0
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 100m
              memory: 160Mi
          ports:
            - name: https
              containerPort: 10258
          # Over loopback, since a pod has no IP until its Node is initialised.
          startupProbe:
            httpGet: { scheme: HTTPS, host: 127.0.0.1, port: https, path: /livez }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { scheme: HTTPS, host: 127.0.0.1, port: https, path: /livez }
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: { scheme: HTTPS, host: 127.0.0.1, port: https, path: /readyz }
            timeoutSeconds: 10
      serviceAccountName: outrigger
      terminationGracePeriodSeconds: 40
      # The pod network and the cluster's DNS may both be waiting for Nodes to be initialised.
      hostNetwork: true
      dnsPolicy: Default
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      priorityClassName: system-cluster-critical
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: node-role.kubernetes.io/control-plane
                operator: Exists
            - matchExpressions:
              - key: node-role.kubernetes.io/controlplane
                operator: Exists
            - matchExpressions:
              - key: node-role.kubernetes.io/master
                operator: Exists
      tolerations:
      - key: node.cloudprovider.kubernetes.io/uninitialized
        operator: Exists
      - key: node.kubernetes.io/not-ready
        operator: Exists
      - key: node.kubernetes.io/network-unavailable
        operator: Exists
      - key: node-role.kubernetes.io/control-plane
        operator: Exists
      - key: node-role.kubernetes.io/controlplane
        operator: Exists
      - key: node-role.kubernetes.io/master
        operator: Exists
      - key: node-role.kubernetes.io/etcd
        operator: Exists
      - key: CriticalAddonsOnly
        operator: Exists
