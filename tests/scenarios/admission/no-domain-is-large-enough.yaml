# The cluster has the GPUs, but no rack has, and a node without the label is in no rack.
nodes:
  - {name: a, count: 2, gpus: 8, labels: {rack: a}}
  - {name: b, gpus: 8, labels: {rack: b}}
  - {name: loose, count: 3, gpus: 8}
jobs: [{name: gang, gpus: 8, replicas: 3, within: rack}]
expect: [{job: gang, end: 0, state: failed}]
