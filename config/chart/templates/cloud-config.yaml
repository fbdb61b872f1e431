{{- if and .Values.cloudConfig (or .Values.controller.enabled .Values.preflight.enabled) }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: outrigger-cloud-config
  namespace: {{ .Release.Namespace }}
data: {{- dict "cloud.conf" .Values.cloudConfig | toYaml | nindent 2 }}
{{- end }}
