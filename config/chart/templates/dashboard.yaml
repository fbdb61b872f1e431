{{- if .Values.monitoring.dashboard }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: outrigger-dashboard
  namespace: {{ .Release.Namespace }}
  labels: {{- merge (dict) .Values.monitoring.labels (dict "grafana_dashboard" "1") | toYaml | nindent 4 }}
data: {{- dict "outrigger.json" (.Files.Get "files/dashboard.json") | toYaml | nindent 2 }}
{{- end }}
