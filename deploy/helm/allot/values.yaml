# Build the image from deploy/Containerfile, and push it where your nodes can pull it.
image:
  repository: allot
  tag: ""  # the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One leads, and the others stand by.
replicas: 2

# Only watch, and report what allot would have done with the cluster's GPU pods.
shadow: false

# allot's configuration: `queues`, `policy`, `defaults` and `nodes`. Queues may also be Queue objects.
# For readings, GPU health and idle timeouts, name the pods of dcgm-exporter:
#   telemetry: {dcgm: {namespace: gpu-operator, selector: {app: nvidia-dcgm-exporter}}}
# To bound the journal: `journal: {retention: 90d}`.
config: {}

journal:
  # A PersistentVolumeClaim that keeps history across restarts. It needs `replicas: 1`. Except on
  # OpenShift, most volumes also need `podSecurityContext: {fsGroup: 65532}`.
  claimName: ""

service:
  type: ClusterIP
  port: 7878

tls:
  # A Secret of type kubernetes.io/tls. Without one the chart makes its own, with a `ca.crt`.
  secretName: ""

# Refuses pods that ask for GPUs or devices but would not be placed by allot.
admissionPolicy:
  enabled: false
  exemptNamespaces: [kube-system, gpu-operator, nvidia-gpu-operator]

# For manifests that were written for kueue, kai, volcano or coscheduling.
switching:
  labelsOf: []        # honour these schedulers' labels and PodGroups
  replace: []         # these no longer run: also answer to their names, and start what waits for them
  schedulerNames: []  # further names to answer to

# Gives allot the pods that name no scheduler, in namespaces labelled allot.dev/managed=true.
# Kubernetes 1.34 needs --feature-gates=MutatingAdmissionPolicy=true and
# --runtime-config=admissionregistration.k8s.io/v1beta1=true on the API server.
mutatingPolicy:
  enabled: false

resources:
  requests: {cpu: 100m, memory: 256Mi}

podSecurityContext: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
