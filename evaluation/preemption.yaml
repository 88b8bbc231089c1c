requirement:
  level: must
  need: An urgent job takes the place of one that may be interrupted, which runs again afterwards.
  controls: [routine]
nodes: [{name: n, count: 1, gpus: 8, model: H100}]
jobs:
  - {name: routine, gpus: 8, preemptible: true}
  - {name: urgent, gpus: 8, priority: 10, submit: 10m, duration: 10m}
expect:
  - {job: urgent, start: 10m}
  - {job: routine, last_start: 20m}
