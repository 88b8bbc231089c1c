{{- $switching := fromJson (include "allot.switching" .) }}
{{- $peers := concat $switching.labelsOf $switching.replace -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "allot.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "allot.clusterMetadata" . | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
  - apiGroups: [""]
    resources: [nodes, namespaces, persistentvolumes, persistentvolumeclaims]
    verbs: [list, watch]
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - apiGroups: [resource.k8s.io]
    resources: [resourceslices, deviceclasses, devicetaintrules, resourceclaims]
    verbs: [list, watch]
  - {apiGroups: [allot.dev], resources: [queues], verbs: [list, watch]}

  # The owners of pods, for their gangs, labels and annotations.
  - {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [list, watch]}
  - apiGroups: [apps]
    resources: [replicasets, deployments, statefulsets, daemonsets]
    verbs: [list, watch]
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [list, watch]}
  - {apiGroups: [kubeflow.org], resources: [pytorchjobs, mpijobs], verbs: [list, watch]}
  - {apiGroups: [trainer.kubeflow.org], resources: [trainjobs], verbs: [list, watch]}
  - {apiGroups: [ray.io], resources: [rayclusters, rayjobs], verbs: [list, watch]}
  - {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [list, watch]}
{{- if $peers }}

  # What other schedulers' labels point to.
{{- end }}
{{- if has "kueue" $peers }}
  - apiGroups: [kueue.x-k8s.io]
    resources: [localqueues, workloadpriorityclasses]
    verbs: [list, watch]
  - {apiGroups: [infrastructure.opendatahub.io], resources: [hardwareprofiles], verbs: [list, watch]}
{{- end }}
{{- if has "kai" $peers }}
  - {apiGroups: [scheduling.run.ai], resources: [podgroups], verbs: [list, watch]}
  - {apiGroups: [kai.scheduler], resources: [topologies], verbs: [list, watch]}
{{- end }}
{{- if has "volcano" $peers }}
  - {apiGroups: [scheduling.volcano.sh], resources: [podgroups], verbs: [list, watch]}
  - {apiGroups: [topology.volcano.sh], resources: [hypernodes], verbs: [list, watch]}
{{- end }}
{{- if or (has "kai" $peers) (has "volcano" $peers) }}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch]}
{{- end }}
{{- if has "coscheduling" $peers }}
  - {apiGroups: [scheduling.x-k8s.io], resources: [podgroups], verbs: [list, watch]}
{{- end }}

  # Who calls allot's API, and what they may see. These are questions, and store nothing.
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
{{- if not .Values.shadow }}

  - {apiGroups: [""], resources: [pods/binding, pods/eviction, events], verbs: [create]}
  - apiGroups: [""]
    resources: [pods/status, persistentvolumeclaims, persistentvolumes]
    verbs: [patch]
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [get, patch, update]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims/status], verbs: [patch]}
  - {apiGroups: [allot.dev], resources: [queues/status], verbs: [patch]}
{{- if has "kueue" $switching.replace }}
  # To take off Kueue's gates and suspensions. RBAC cannot limit a patch to those.
  - {apiGroups: [""], resources: [pods], verbs: [patch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [patch]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [patch]}
  - {apiGroups: [kubeflow.org], resources: [pytorchjobs, mpijobs], verbs: [patch]}
  - {apiGroups: [trainer.kubeflow.org], resources: [trainjobs], verbs: [patch]}
  - {apiGroups: [ray.io], resources: [rayclusters, rayjobs], verbs: [patch]}
{{- end }}
{{- if has "volcano" $switching.replace }}
  # Controllers make a PodGroup's pods only once its phase is past Pending.
  - {apiGroups: [scheduling.volcano.sh], resources: [podgroups], verbs: [patch]}
{{- end }}
{{- if contains "owner" (toYaml .Values.config) }}
  # For `allot withdraw`, which is an annotation. RBAC cannot limit a patch to that.
  - {apiGroups: [""], resources: [nodes], verbs: [patch]}
{{- end }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- include "allot.clusterMetadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .Release.Name | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name | quote }}, namespace: {{ .Release.Namespace | quote }}}
{{- if not .Values.shadow }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "allot.metadata" . | nindent 2 }}
rules:
  # RBAC cannot limit `create` to one name.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [allot], verbs: [get, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "allot.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name | quote }}, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
