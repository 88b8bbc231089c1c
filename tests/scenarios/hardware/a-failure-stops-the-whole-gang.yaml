# The gang's healthy node is free for others until the gang can run whole again.
nodes: [{name: n, count: 2, gpus: 8}]
jobs:
  - {name: gang, gpus: 8, replicas: 2, duration: 1h}
  - {name: other, gpus: 8, duration: 10m}
events: [{at: 10m, fail: n-0}, {at: 30m, resume: n-0}]
expect:
  - {job: other, start: 10m, node: n-1}
  - {job: gang, last_start: 30m, finish: 90m}
