{{- if or .Values.controller.enabled .Values.preflight.enabled }}
{{- $subject := dict "account" .Values.serviceAccount.name "of" .Release.Namespace }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Values.serviceAccount.name }}
  namespace: {{ .Release.Namespace }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: outrigger
rules:
  - apiGroups: ['']
    resources: [nodes]
    verbs: [list, watch, patch, delete]
  - apiGroups: ['']
    resources: [services]
    verbs: [list, watch]
  # A Service's finalizer goes through its status too, so the controller cannot change any spec.
  - apiGroups: ['']
    resources: [nodes/status, services/status]
    verbs: [patch]
  - apiGroups: ['']
    resources: [events]
    verbs: [create, patch]
  {{- if eq .Values.cloudProvider "aws" }}
  # Read only when an NLB has no room for every Node, to choose those with the Service's pods.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  {{- end }}
  # These two guard /metrics.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
{{ include "outrigger.binding" (merge (dict "name" "outrigger") $subject) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: outrigger-election
  namespace: kube-system
rules:
  # RBAC cannot limit creation by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames:
      - {{ .Values.leaderElection.leaseName }}
      {{- if .Values.leaderElection.migration }}
      - cloud-provider-extraction-migration
      {{- end }}
    verbs: [get, watch, update]
---
{{ include "outrigger.binding" (merge (dict "name" "outrigger-election" "in" "kube-system") $subject) }}
---
{{ include "outrigger.binding" (merge (dict "name" "outrigger-client-ca" "in" "kube-system" "role" "extension-apiserver-authentication-reader") $subject) }}
{{- with include "outrigger.secretName" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: outrigger-credentials
  namespace: {{ $.Release.Namespace }}
rules:
  - apiGroups: ['']
    resources: [secrets]
    resourceNames: [{{ quote . }}]
    verbs: [get]
---
{{ include "outrigger.binding" (merge (dict "name" "outrigger-credentials" "in" $.Release.Namespace) $subject) }}
{{- end }}
{{- end }}
