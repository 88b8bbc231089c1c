{{- if .Values.admissionPolicy.enabled }}
{{- if .Values.shadow }}
{{- fail "admissionPolicy cannot go with shadow: GPU pods would have no scheduler" }}
{{- end }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{- include "allot.clusterMetadata" . | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}
  variables:
    - name: keys
      expression: >-
        [object, oldObject].map(pod, ['labels', 'annotations'].map(place,
          ['queue', 'gang', 'preemptible', 'time-limit', 'time_limit', 'deadline', 'estimate',
           'speeds'].map(key,
            place == 'labels' ? pod.metadata.?labels[?('allot.dev/' + key)].orValue('')
                              : pod.metadata.?annotations[?('allot.dev/' + key)].orValue(''))))
    - name: isAllots
      expression: >-
        object.spec.schedulerName in {{ include "allot.schedulerNames" . }}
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
    - expression: >-
        oldObject != null || !variables.wantsDevices || variables.isAllots
      message: "a pod that asks for GPUs or has resourceClaims needs schedulerName: allot"
      reason: Forbidden
    - expression: >-
        oldObject != null || !variables.wantsDevices || object.spec.?nodeName.orValue('') == ''
      message: >-
        a pod that asks for GPUs or has resourceClaims may not set nodeName; use a nodeSelector on
        kubernetes.io/hostname
      reason: Forbidden
    # A new leader reads a running job's terms from its pods.
    - expression: >-
        oldObject == null || !variables.isAllots ||
        object.spec.?nodeName.orValue('') == '' || variables.keys[0] == variables.keys[1]
      message: >-
        a bound pod keeps its allot.dev/queue, gang, preemptible, time-limit, deadline, estimate
        and speeds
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
