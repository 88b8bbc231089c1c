requirement:
  level: must
  need: Of a team's waiting jobs, the more urgent starts first.
  controls: [running]
nodes: [{name: n, count: 1, gpus: 8, model: H100}]
jobs:
  - {name: running, gpus: 8, duration: 30m}
  - {name: routine, gpus: 8, submit: 10m}
  - {name: urgent, gpus: 8, priority: 10, submit: 20m}
expect:
  - {job: urgent, start: 30m}
  - {job: running, finish: 30m}
