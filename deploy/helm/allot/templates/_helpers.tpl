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

{{- /* `helm upgrade --reuse-values` from an earlier chart brings no `switching`. */}}
{{- define "allot.switching" -}}
{{ toJson (merge (dict) (.Values.switching | default dict) (dict "labelsOf" list "replace" list "schedulerNames" list)) }}
{{- end }}

{{- /* Those that allot answers to, as a list in CEL. */}}
{{- define "allot.schedulerNames" -}}
{{- $switching := fromJson (include "allot.switching" .) }}
{{- $names := prepend $switching.schedulerNames "allot" }}
{{- $theirs := dict "kai" (list "kai-scheduler" "runai-scheduler") "volcano" (list "volcano") "coscheduling" (list "scheduler-plugins-scheduler") }}
{{- range $switching.replace }}
{{- $names = concat $names (get $theirs . | default list) }}
{{- end }}
{{- toJson $names }}
{{- end }}
