{{- if and .Values.journal.claimName (gt (int .Values.replicas) 1) }}
{{- fail "journal.claimName needs replicas: 1, because a journal has one writer" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "allot.metadata" . | nindent 2 }}
spec:
  {{- /* Shadows take no lease, so a second would tell a second story. */}}
  replicas: {{ if .Values.shadow }}{{ min 1 .Values.replicas }}{{ else }}{{ .Values.replicas }}{{ end }}
  {{- if .Values.journal.claimName }}
  strategy: {type: Recreate}
  {{- else }}
  {{- /* Left to the defaults, rollingUpdate would stay behind and bar a change to Recreate. */}}
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  {{- end }}
  selector:
    matchLabels: {{- include "allot.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "allot.labels" . | nindent 8 }}
      annotations:
        checksum/config: {{ toYaml .Values.config | sha256sum | quote }}
    spec:
      serviceAccountName: {{ .Release.Name | quote }}
      # A Service named `allot` would otherwise set variables that begin as allot's own do.
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      priorityClassName: {{ .Values.priorityClassName | quote }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- include "allot.selector" . | nindent 20 }}
      securityContext: {{ toJson .Values.podSecurityContext }}
      containers:
        - name: allot
          image: {{ printf "%s:%v" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --kubernetes
            - --config=/etc/allot/config/config.yaml
            - --state=/var/lib/allot/state
            - --listen=0.0.0.0:7878
            - --tls-cert=/etc/allot/tls/tls.crt
            - --tls-key=/etc/allot/tls/tls.key
            {{- if .Values.shadow }}
            - --shadow
            {{- end }}
            {{- range $key, $names := fromJson (include "allot.switching" .) }}
            {{- if $names }}
            - --{{ kebabcase $key }}={{ join "," $names }}
            {{- end }}
            {{- end }}
          env:
            - {name: ALLOT_SOCKET, value: /tmp/allot/allot.sock}
          ports:
            - {name: https, containerPort: 7878}
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            timeoutSeconds: 5
            periodSeconds: 5
          resources: {{ toJson .Values.resources }}
          # No uid is named, because OpenShift assigns one. Elsewhere the image's applies.
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: config, mountPath: /etc/allot/config, readOnly: true}
            - {name: tls, mountPath: /etc/allot/tls, readOnly: true}
            - {name: journal, mountPath: /var/lib/allot}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: {{ .Release.Name | quote }}}
        - name: tls
          secret: {secretName: {{ .Values.tls.secretName | default (printf "%s-tls" .Release.Name) | quote }}}
        - name: journal
          {{- with .Values.journal.claimName }}
          persistentVolumeClaim: {claimName: {{ quote . }}}
          {{- else }}
          emptyDir: {}
          {{- end }}
        - name: tmp
          emptyDir: {}
