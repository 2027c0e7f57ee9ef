# It has no roles: no pod talks to Kubernetes.
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "reviewfleet.metadata" (list . "") | nindent 2 }}
automountServiceAccountToken: false
