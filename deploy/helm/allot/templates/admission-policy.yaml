{{- if .Values.admissionPolicy.enabled }}
{{- if .Values.shadow }}
{{- fail "admissionPolicy cannot go with shadow: GPU pods would have no scheduler" }}
{{- end }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{- include "allot.clusterMetadata" . | nindent 2 }}
spec:
  failurePolicy: Fail
  # Neither a pod's GPUs nor its scheduler can change later.
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  variables:
    - name: containers
      expression: >-
        object.spec.containers + (has(object.spec.initContainers) ? object.spec.initContainers : [])
    # An extended resource always has a limit, equal to its request.
    - name: wantsDevices
      expression: >-
        (has(object.spec.resourceClaims) && size(object.spec.resourceClaims) > 0) ||
        variables.containers.exists(c, has(c.resources) && has(dyn(c.resources).limits) &&
          dyn(c.resources).limits.exists(name,
            (name.startsWith('nvidia.com/') ||
             name.startsWith('deviceclass.resource.kubernetes.io/')) &&
            string(dyn(c.resources).limits[name]) != '0'))
  validations:
    - expression: "!variables.wantsDevices || object.spec.schedulerName == 'allot'"
      message: "a pod that asks for GPUs or has resourceClaims needs schedulerName: allot"
      reason: Forbidden
    - expression: "!variables.wantsDevices || !has(object.spec.nodeName) || object.spec.nodeName == ''"
      message: >-
        a pod that asks for GPUs or has resourceClaims may not set nodeName; use a nodeSelector on
        kubernetes.io/hostname
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {{- include "allot.clusterMetadata" . | nindent 2 }}
spec:
  policyName: {{ .Release.Name | quote }}
  validationActions: [Deny]
  {{- with .Values.admissionPolicy.exemptNamespaces }}
  matchResources:
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ toJson . }}}
  {{- end }}
{{- end }}
