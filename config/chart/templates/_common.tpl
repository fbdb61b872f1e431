{{/* Names are fixed, since a cluster has one cloud controller. Takes the component's name. */}}
{{- define "outrigger.labels" -}}
app.kubernetes.io/name: outrigger
app.kubernetes.io/component: {{ . }}
{{- end }}

{{- define "outrigger.secretName" -}}
{{ .Values.credentialsSecret | default (eq .Values.cloudProvider "osc" | ternary "osc-secret" "") }}
{{- end }}

{{/* Empty if not. An upgrade with --reuse-values from a release before node pools has no such values. */}}
{{- define "outrigger.hasNodePools" -}}
{{ if and (.Values.nodePools).enabled (or .Values.controller.enabled .Values.preflight.enabled) }}true{{ end }}
{{- end }}

{{- define "outrigger.container" -}}
{{- $image := .Values.image -}}
{{- $tag := $image.tag | default (empty $image.digest | ternary .Chart.AppVersion "") -}}
image: "{{ $image.repository }}{{ with $tag }}:{{ . }}{{ end }}{{ with $image.digest }}@{{ . }}{{ end }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end }}

{{- define "outrigger.pod" -}}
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
{{- with .Values.imagePullSecrets }}
imagePullSecrets: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* Binds a role to a ServiceAccount. Without `in`, the binding is cluster-wide. */}}
{{- define "outrigger.binding" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if not .in }}Cluster{{ end }}RoleBinding
metadata:
  name: {{ .name }}
  {{- with .in }}
  namespace: {{ . }}
  {{- end }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ if not .in }}Cluster{{ end }}Role
  name: {{ .role | default .name }}
subjects:
  - kind: ServiceAccount
    name: {{ .account }}
    namespace: {{ .of }}
{{- end }}
