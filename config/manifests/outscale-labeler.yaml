# Rendered from config/chart by "npm run manifests".
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: outrigger-labeler
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: outrigger-labeler
rules:
  - apiGroups: ['']
    resources: [nodes]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: outrigger-labeler
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: outrigger-labeler
subjects:
  - kind: ServiceAccount
    name: outrigger-labeler
    namespace: kube-system
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: outrigger-labeler
  namespace: kube-system
  labels:
    app.kubernetes.io/name: outrigger
    app.kubernetes.io/component: labeler
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: outrigger
      app.kubernetes.io/component: labeler
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 25%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: outrigger
        app.kubernetes.io/component: labeler
    spec:
      containers:
        - name: labeler
          image: "localhost/outrigger:0.2.0"
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          args: [label-node, --wait]
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          resources:
            limits:
              memory: 256Mi
            requests:
              cpu: 5m
              memory: 96Mi
      serviceAccountName: outrigger-labeler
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
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
      - operator: Exists
