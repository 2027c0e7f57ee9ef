apiVersion: v1
kind: Service
metadata:
  {{- include "reviewfleet.metadata" (list . "coordinator") | nindent 2 }}
  {{- with .Values.coordinator.service.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  type: {{ .Values.coordinator.service.type }}
  selector:
    {{- include "reviewfleet.selector" (list . "coordinator") | nindent 4 }}
  ports:
    - name: grpc
      port: {{ .Values.coordinator.service.port }}
      targetPort: grpc
      appProtocol: {{ if .Values.tls.existingSecret }}https{{ else }}kubernetes.io/h2c{{ end }}
---
# For /backlog.
apiVersion: v1
kind: Service
metadata:
  {{- include "reviewfleet.metadata" (list . "merger") | nindent 2 }}
spec:
  selector:
    {{- include "reviewfleet.selector" (list . "merger") | nindent 4 }}
  ports:
    - {name: http, port: 7421, targetPort: http}
---
# Lists every pod with /metrics, also while it is not ready. The trial servers have no such port.
apiVersion: v1
kind: Service
metadata:
  {{- include "reviewfleet.metadata" (list . "metrics") | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "reviewfleet.selector" (list . "") | nindent 4 }}
  ports:
    - {name: http, port: 7421, targetPort: http}
