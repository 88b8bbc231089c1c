requirement:
  level: must
  need: A job of several replicas holds no GPU until all of them can run.
  whole: [gang]
  controls: [gang]
# Enough GPUs are free for the gang, but only two of its replicas fit.
nodes: [{name: n, count: 3, gpus: 8, model: H100}]
jobs:
  - {name: other-1, gpus: 5, duration: 20m}
  - {name: other-2, gpus: 5, duration: 20m}
  - {name: gang, gpus: 4, replicas: 3, submit: 10m}
expect:
  - {job: gang, start: 20m}
