{{- define "allot.selector" -}}
app.kubernetes.io/name: allot
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "allot.labels" -}}
{{ include "allot.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "allot.clusterMetadata" -}}
name: {{ .Release.Name | quote }}
labels: {{- include "allot.labels" . | nindent 2 }}
{{- end }}

{{- define "allot.metadata" -}}
{{ include "allot.clusterMetadata" . }}
namespace: {{ .Release.Namespace | quote }}
{{- end }}
