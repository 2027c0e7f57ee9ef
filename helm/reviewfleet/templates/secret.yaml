{{- if not .Values.auth.existingSecret }}
{{- $existing := (lookup "v1" "Secret" .Release.Namespace (include "reviewfleet.name" .)).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "reviewfleet.metadata" (list . "") | nindent 2 }}
  annotations:
    # The trial servers' volumes outlive the release, and RabbitMQ takes a password only while its volume is empty.
    helm.sh/resource-policy: keep
# All three, used or not, so that a rollback to any revision changes none.
data:
  {{- range list "token" "redis-password" "rabbitmq-password" }}
  {{ . }}: {{ get $existing . | default (randAlphaNum 48 | b64enc) | quote }}
  {{- end }}
{{- end }}
