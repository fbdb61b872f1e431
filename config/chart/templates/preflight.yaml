{{- if .Values.preflight.enabled }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- /* A Job cannot be changed, so each revision gets its own. */}}
  name: outrigger-preflight-{{ .Release.Revision }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "outrigger.labels" "preflight" | nindent 4 }}
spec:
  # Outscale locks an account after four refused keys.
  backoffLimit: 0
  activeDeadlineSeconds: 1800
  template:
    metadata: {{- include "outrigger.controller.podMetadata" (dict "root" . "component" "preflight") | nindent 6 }}
    spec:
      restartPolicy: Never
      containers:
        - name: preflight
          # Both always run. A plan with changes exits with 2, which is no failure here.
          command:
            - /bin/sh
            - -c
            - |
              status=0
              outrigger doctor "$@" || status=1
              outrigger plan "$@" || [ $? = 2 ] || status=1
              exit $status
            - preflight
          {{- include "outrigger.controller.container" . | nindent 10 }}
      {{- include "outrigger.controller.pod" . | nindent 6 }}
{{- end }}
