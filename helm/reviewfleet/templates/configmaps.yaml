apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "reviewfleet.metadata" (list . "settings") | nindent 2 }}
data:
  config.toml: |
    {{- include "reviewfleet.toml" (list "" .Values.settings) | trim | nindent 4 }}
{{- if not .Values.auth.tenantsConfigMap }}
---
# It is mounted even while it is empty, so that the first tenant needs no restart either.
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "reviewfleet.metadata" (list . "tenants") | nindent 2 }}
data:
  tenants.toml: |
    [tenants]
    {{- include "reviewfleet.toml" (list "" .Values.tenants) | trim | nindent 4 }}
    [overseers]
    {{- include "reviewfleet.toml" (list "" .Values.overseers) | trim | nindent 4 }}
{{- end }}
