{{- if .Values.preflight.enabled }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "outrigger.preflight.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "outrigger.labels" "preflight" | nindent 4 }}
spec: {{- include "outrigger.preflight.spec" . | nindent 2 }}
{{- end }}
