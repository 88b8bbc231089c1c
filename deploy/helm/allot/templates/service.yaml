apiVersion: v1
kind: Service
metadata: {{- include "allot.metadata" . | nindent 2 }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "allot.selector" . | nindent 4 }}
  ports:
    - {name: https, port: {{ .Values.service.port }}, targetPort: https}
