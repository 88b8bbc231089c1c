requirement:
  level: should
  need: Nothing is interrupted for a job that could not start even then.
  controls: [safe]
nodes: [{name: n, count: 2, gpus: 8, model: H100}]
jobs:
  - {name: safe, gpus: 8, priority: 10}
  - {name: spare, gpus: 8, preemptible: true}
  - {name: urgent, gpus: 8, replicas: 2, priority: 10, submit: 10m}
expect:
  - {job: spare, evictions: 0}
  - {job: safe, start: 0, evictions: 0}
