{{/* Short enough for every suffix, and for the hash that a StatefulSet adds in a label. */}}
{{- define "reviewfleet.name" -}}
{{- $name := ternary .Release.Name (printf "%s-reviewfleet" .Release.Name) (contains "reviewfleet" .Release.Name) -}}
{{- $name = .Values.fullnameOverride | default $name -}}
{{- if gt (len $name) 43 -}}
{{- $name = printf "%s-%s" (trunc 36 $name | trimSuffix "-") (sha256sum $name | trunc 6) -}}
{{- end -}}
{{- $name -}}
{{- end }}

{{- define "reviewfleet.secretName" -}}
{{- .Values.auth.existingSecret | default (include "reviewfleet.name" .) -}}
{{- end }}

{{/* These three take (list $ COMPONENT). An empty component stands for the whole release. */}}
{{- define "reviewfleet.selector" -}}
app.kubernetes.io/name: reviewfleet
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
{{- with last . }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{- define "reviewfleet.labels" -}}
{{- $root := first . -}}
{{ include "reviewfleet.selector" . }}
app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $root.Release.Service }}
helm.sh/chart: {{ printf "%s-%s" $root.Chart.Name $root.Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "reviewfleet.metadata" -}}
name: {{ include "reviewfleet.name" (first .) }}{{ with last . }}-{{ . }}{{ end }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "reviewfleet.labels" . | nindent 2 }}
{{- end }}

{{/* Selects the pods of the three services, and not those of the trial servers. */}}
{{- define "reviewfleet.servicesSelector" -}}
matchLabels:
  {{- include "reviewfleet.selector" (list . "") | nindent 2 }}
matchExpressions:
  - {key: app.kubernetes.io/component, operator: In, values: [coordinator, worker, merger]}
{{- end }}
