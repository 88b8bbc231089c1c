{{- if not .Values.tls.secretName }}
{{- $name := printf "%s-tls" .Release.Name }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "allot.labels" . | nindent 4 }}
type: kubernetes.io/tls
{{- /* An upgrade keeps the authority that clients already trust. */}}
{{- with lookup "v1" "Secret" .Release.Namespace $name }}
data: {{- toYaml .data | nindent 2 }}
{{- else }}
{{- $host := printf "%s.%s.svc" .Release.Name .Release.Namespace }}
{{- $authority := genCA "allot" 3650 }}
{{- $leaf := genSignedCert .Release.Name (list "127.0.0.1") (list $host "localhost") 3650 $authority }}
data:
  ca.crt: {{ b64enc $authority.Cert }}
  tls.crt: {{ b64enc $leaf.Cert }}
  tls.key: {{ b64enc $leaf.Key }}
{{- end }}
{{- end }}
