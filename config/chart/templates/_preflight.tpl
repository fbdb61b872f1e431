{{/*
A Job cannot be changed, so a changed one needs another name. Helm counts revisions. "helm template" and Argo CD
do not, and have no cluster to look up: for them the name carries a hash of the Job.
*/}}
{{- define "outrigger.preflight.name" -}}
{{- if lookup "v1" "Namespace" "" "kube-system" -}}
outrigger-preflight-{{ .Release.Revision }}
{{- else -}}
outrigger-preflight-{{ include "outrigger.preflight.spec" . | sha256sum | trunc 10 }}
{{- end }}
{{- end }}

{{- define "outrigger.preflight.spec" -}}
# Outscale locks an account after four refused keys.
backoffLimit: 0
activeDeadlineSeconds: 1800
template:
  metadata: {{- include "outrigger.controller.podMetadata" (dict "root" . "component" "preflight") | nindent 4 }}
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
        {{- include "outrigger.controller.container" . | nindent 8 }}
    {{- include "outrigger.controller.pod" . | nindent 4 }}
{{- end }}
