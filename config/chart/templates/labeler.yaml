{{- if .Values.labeler.enabled }}
{{- if ne .Values.cloudProvider "osc" }}
{{- fail "labeler.enabled needs cloudProvider=osc: only Outscale's metadata tells where a VM is placed" }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: outrigger-labeler
  namespace: {{ .Release.Namespace }}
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
{{ include "outrigger.binding" (dict "name" "outrigger-labeler" "account" "outrigger-labeler" "of" .Release.Namespace) }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: outrigger-labeler
  namespace: {{ .Release.Namespace }}
  labels: {{- include "outrigger.labels" "labeler" | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "outrigger.labels" "labeler" | nindent 6 }}
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 25%
  template:
    metadata:
      labels: {{- include "outrigger.labels" "labeler" | nindent 8 }}
    spec:
      containers:
        - name: labeler
          {{- include "outrigger.container" . | nindent 10 }}
          args: [label-node, --wait]
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            {{- with .Values.labeler.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with .Values.labeler.resources }}
          resources: {{- toYaml . | nindent 12 }}
          {{- end }}
      serviceAccountName: outrigger-labeler
      {{- include "outrigger.pod" . | nindent 6 }}
      {{- pick .Values.labeler "nodeSelector" "tolerations" | toYaml | nindent 6 }}
{{- end }}
