{{- if .Values.controller.enabled }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: outrigger
  namespace: {{ .Release.Namespace }}
  labels: {{- include "outrigger.labels" "controller" | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "outrigger.labels" "controller" | nindent 6 }}
  {{- with .Values.updateStrategy }}
  updateStrategy: {{- toYaml . | nindent 4 }}
  {{- end }}
  template:
    metadata: {{- include "outrigger.controller.podMetadata" (dict "root" . "component" "controller") | nindent 6 }}
    spec:
      containers:
        - name: outrigger
          {{- include "outrigger.controller.container" . | nindent 10 }}
          ports:
            - name: https
              containerPort: {{ .Values.securePort }}
            {{- if and (include "outrigger.hasNodePools" .) .Values.nodePools.bootstrap.port }}
            - name: bootstrap
              containerPort: {{ .Values.nodePools.bootstrap.port }}
            {{- end }}
          # Over loopback, since a pod has no IP until its Node is initialised.
          startupProbe:
            httpGet: { scheme: HTTPS, host: 127.0.0.1, port: https, path: /livez }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { scheme: HTTPS, host: 127.0.0.1, port: https, path: /livez }
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: { scheme: HTTPS, host: 127.0.0.1, port: https, path: /readyz }
            timeoutSeconds: 10
      {{- include "outrigger.controller.pod" . | nindent 6 }}
{{- end }}
