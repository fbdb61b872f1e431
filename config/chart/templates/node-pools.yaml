{{- if include "outrigger.hasNodePools" . }}
{{- $subject := dict "account" .Values.serviceAccount.name "of" .Release.Namespace }}
{{- $namespace := .Values.nodePools.namespace }}
{{- $bootstrap := .Values.nodePools.bootstrap }}
{{- $secrets := .Values.nodePools.secrets | default list }}
{{- if $bootstrap.port }}
{{- $secrets = append $secrets "outrigger-bootstrap" }}
{{- else if or $bootstrap.kubeadm $bootstrap.addresses }}
{{- fail "nodePools.bootstrap.kubeadm and nodePools.bootstrap.addresses need nodePools.bootstrap.port" }}
{{- end }}
{{- if eq (int $bootstrap.port) (int .Values.securePort) }}
{{- fail "nodePools.bootstrap.port must differ from securePort" }}
{{- end }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: outrigger-drain
rules:
  - apiGroups: ['']
    resources: [nodes]
    verbs: [get]
  - apiGroups: ['']
    resources: [pods]
    verbs: [list]
  - apiGroups: ['']
    resources: [pods/eviction]
    verbs: [create]
---
{{ include "outrigger.binding" (merge (dict "name" "outrigger-drain") $subject) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: outrigger-nodepools
  namespace: {{ $namespace }}
rules:
  - apiGroups: [outrigger.ccm]
    resources: [nodepools]
    verbs: [list, watch, patch]
  - apiGroups: [outrigger.ccm]
    resources: [machines]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [outrigger.ccm]
    resources: [nodepools/status, machines/status]
    verbs: [patch]
  {{- /* A rule with no names would be for every Secret. */}}
  {{- with $secrets }}
  - apiGroups: ['']
    resources: [secrets]
    resourceNames: {{ uniq . | toJson }}
    verbs: [get]
  {{- end }}
  {{- if and $bootstrap.port (ne $namespace "kube-system") }}
  # For outrigger-bootstrap. RBAC cannot limit creation by name.
  - apiGroups: ['']
    resources: [secrets]
    verbs: [create]
  {{- end }}
---
{{ include "outrigger.binding" (merge (dict "name" "outrigger-nodepools" "in" $namespace) $subject) }}
{{- if $bootstrap.kubeadm }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: outrigger-kubeadm
  namespace: kube-system
rules:
  # For bootstrap tokens, whose names are not known ahead.
  - apiGroups: ['']
    resources: [secrets]
    verbs: [create, delete]
---
{{ include "outrigger.binding" (merge (dict "name" "outrigger-kubeadm" "in" "kube-system") $subject) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: outrigger-kubeadm
  namespace: kube-public
rules:
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames: [cluster-info]
    verbs: [get]
---
{{ include "outrigger.binding" (merge (dict "name" "outrigger-kubeadm" "in" "kube-public") $subject) }}
{{- end }}
{{- end }}
