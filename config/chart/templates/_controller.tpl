{{/* What the controller and the preflight Job share, so that the Job sees what the controller will. */}}

{{- define "outrigger.controller.container" -}}
{{ include "outrigger.container" . }}
args:
  - --cloud-provider={{ .Values.cloudProvider }}
  - {{ printf "--cluster-name=%s" .Values.clusterName | quote }}
  {{- with include "outrigger.secretName" . }}
  - --credentials-secret={{ $.Release.Namespace }}/{{ . }}
  {{- end }}
  {{- if .Values.cloudConfig }}
  - --cloud-config=/etc/outrigger/cloud.conf
  {{- end }}
  {{- with .Values.clusterCIDR }}
  - --cluster-cidr={{ . }}
  {{- else }}
  - --configure-cloud-routes=false
  {{- end }}
  - --leader-elect-resource-name={{ .Values.leaderElection.leaseName }}
  {{- if .Values.leaderElection.migration }}
  - --enable-leader-migration
  {{- end }}
  - --secure-port={{ .Values.securePort }}
  - -v={{ .Values.verbosity }}
  {{- if include "outrigger.hasNodePools" . }}
  {{- /* Repeated --controllers add up, so a * here would undo a shorter list in extraArgs. */}}
  {{- $isChosen := regexMatch "(?m)^--controllers(=|$)" (join "\n" .Values.extraArgs) }}
  - --controllers={{ if not $isChosen }}*,{{ end }}nodepool
  - --nodepool-namespace={{ .Values.nodePools.namespace }}
  {{- with .Values.nodePools.bootstrap.port }}
  - --bootstrap-port={{ . }}
  {{- end }}
  {{- with .Values.nodePools.bootstrap.addresses }}
  - {{ printf "--bootstrap-addresses=%s" (join "," .) | quote }}
  {{- end }}
  {{- end }}
  {{- range .Values.extraArgs }}
  - {{ quote . }}
  {{- end }}
{{- with .Values.env }}
env: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.resources }}
resources: {{- toYaml . | nindent 2 }}
{{- end }}
{{- if or .Values.cloudConfig .Values.extraVolumeMounts }}
volumeMounts:
  {{- if .Values.cloudConfig }}
  - name: cloud-config
    mountPath: /etc/outrigger
    readOnly: true
  {{- end }}
  {{- with .Values.extraVolumeMounts }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "outrigger.controller.pod" -}}
serviceAccountName: {{ .Values.serviceAccount.name }}
{{- /* A leader waits up to 32 s for its last cloud writes, and then releases its Lease. */}}
terminationGracePeriodSeconds: 40
{{ include "outrigger.pod" . }}
{{- range $field := list "priorityClassName" "nodeSelector" "affinity" "tolerations" }}
{{- with index $.Values $field }}
{{ dict $field . | toYaml }}
{{- end }}
{{- end }}
{{- if or .Values.cloudConfig .Values.extraVolumes }}
volumes:
  {{- if .Values.cloudConfig }}
  - name: cloud-config
    configMap:
      name: outrigger-cloud-config
  {{- end }}
  {{- with .Values.extraVolumes }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Takes the root and the component's name. The cloud config is read once, so a change has to roll the pods. */}}
{{- define "outrigger.controller.podMetadata" -}}
{{- $values := .root.Values }}
{{- $annotations := deepCopy $values.podAnnotations }}
{{- with $values.cloudConfig }}
{{- $_ := set $annotations "checksum/cloud-config" (sha256sum .) }}
{{- end }}
{{- dict "labels" (merge (include "outrigger.labels" .component | fromYaml) $values.podLabels) | toYaml }}
{{- with $annotations }}
annotations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
