{{- if .Values.monitoring.serviceMonitor }}
apiVersion: v1
kind: Service
metadata:
  name: outrigger
  namespace: {{ .Release.Namespace }}
  labels: {{- include "outrigger.labels" "controller" | nindent 4 }}
spec:
  clusterIP: None
  # A replica that is not ready has the metrics that say why.
  publishNotReadyAddresses: true
  selector: {{- include "outrigger.labels" "controller" | nindent 4 }}
  ports:
    - name: https
      port: {{ .Values.securePort }}
      targetPort: https
---
# The serving certificate is self-signed, so Prometheus shows a token that is good for nothing but metrics.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: outrigger-metrics
  namespace: {{ .Release.Namespace }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: outrigger-metrics
  namespace: {{ .Release.Namespace }}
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
{{ include "outrigger.binding" (dict "name" "outrigger-metrics" "account" "outrigger-metrics" "of" .Release.Namespace) }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: outrigger
  namespace: {{ .Release.Namespace }}
  labels: {{- merge (include "outrigger.labels" "monitoring" | fromYaml) .Values.monitoring.labels | toYaml | nindent 4 }}
spec:
  # Gives job="outrigger", which the alerts and the dashboard select.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "outrigger.labels" "controller" | nindent 6 }}
  endpoints:
    - port: https
      scheme: https
      path: /metrics
      interval: {{ .Values.monitoring.interval }}
      # Or else the `service` label of the cloud metrics is renamed.
      honorLabels: true
      authorization:
        credentials: { name: outrigger-metrics, key: token }
      tlsConfig:
        insecureSkipVerify: true
{{- end }}
