requirement:
  level: should
  need: A job can be safe from interruption without going ahead of more urgent ones.
  controls: [urgent]
nodes: [{name: n, count: 1, gpus: 8, model: H100}]
jobs:
  - {name: safe, gpus: 4, duration: 40m}
  - {name: spare, gpus: 4, preemptible: true}
  - {name: urgent, gpus: 4, priority: 10, submit: 10m}
  - {name: routine, gpus: 4, submit: 20m}
  - {name: pressing, gpus: 4, priority: 10, submit: 30m}
until: 50m
expect:
  - {job: urgent, start: 10m}
  - {job: safe, evictions: 0}
  - {job: pressing, start: 40m}
