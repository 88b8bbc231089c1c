requirement:
  level: must
  need: A job that loses a node is soon whole again on a spare one.
nodes: [{name: n, count: 3, gpus: 8, model: H100}]
jobs:
  - {name: gang, gpus: 8, replicas: 2}
events:
  - {at: 0, drain: n-2}  # so that the gang begins on the other two
  - {at: 10m, resume: n-2}
  - {at: 20m, fail: n-0}
expect:
  - {job: gang, last_start: 20m}
