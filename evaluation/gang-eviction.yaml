requirement:
  level: should
  need: When one replica has to go, the others do not keep their GPUs idle.
  whole: [gang]
  controls: [urgent]
nodes: [{name: n, count: 2, gpus: 8, model: H100}]
jobs:
  - {name: gang, gpus: 8, replicas: 2, preemptible: true}
  - {name: urgent, gpus: 1, priority: 10, submit: 10m}
expect:
  - {job: urgent, start: 10m}
