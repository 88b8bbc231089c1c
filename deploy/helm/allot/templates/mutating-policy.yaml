{{- if (.Values.mutatingPolicy).enabled }}
{{- if .Values.shadow }}
{{- fail "mutatingPolicy cannot go with shadow: pods would have no scheduler" }}
{{- end }}
{{- $stable := .Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy" }}
{{- $version := ternary "v1" "v1beta1" $stable }}
apiVersion: admissionregistration.k8s.io/{{ $version }}
kind: MutatingAdmissionPolicy
metadata: {{- include "allot.clusterMetadata" . | nindent 2 }}
spec:
  failurePolicy: Fail
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  # Pods without GPUs come too: a gang's launcher or head has none.
  matchConditions:
    - name: names-no-scheduler
      expression: object.spec.?schedulerName.orValue('') in ['', 'default-scheduler']
    - name: needs-a-node
      expression: >-
        object.spec.?nodeName.orValue('') == '' &&
        !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'DaemonSet')
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: "[JSONPatch{op: 'add', path: '/spec/schedulerName', value: 'allot'}]"
---
apiVersion: admissionregistration.k8s.io/{{ $version }}
kind: MutatingAdmissionPolicyBinding
metadata: {{- include "allot.clusterMetadata" . | nindent 2 }}
spec:
  policyName: {{ .Release.Name | quote }}
  matchResources:
    namespaceSelector:
      matchLabels: {allot.dev/managed: "true"}
      # allot cannot place its own pods.
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [{{ .Release.Namespace | quote }}]}
{{- end }}
