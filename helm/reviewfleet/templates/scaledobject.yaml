{{- with .Values.worker.autoscaling }}
{{- if .enabled }}
{{- $name := include "reviewfleet.name" $ }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "reviewfleet.metadata" (list $ "worker") | nindent 2 }}
spec:
  scaleTargetRef: {name: {{ $name }}-worker}
  minReplicaCount: {{ .minReplicas }}
  maxReplicaCount: {{ .maxReplicas }}
  {{- if eq (int .minReplicas) 0 }}
  pollingInterval: 10
  cooldownPeriod: {{ .scaleDownAfterSeconds }}
  {{- end }}
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown: {stabilizationWindowSeconds: {{ .scaleDownAfterSeconds }}}
  triggers:
    # Not the queue's length: the merger queues only what the workers that exist can take.
    - type: metrics-api
      metricType: AverageValue
      metadata:
        url: http://{{ $name }}-merger.{{ $.Release.Namespace }}.svc:7421/backlog
        valueLocation: jobs
        targetValue: {{ .jobsPerWorker | default $.Values.settings.concurrency | int | quote }}
{{- end }}
{{- end }}
