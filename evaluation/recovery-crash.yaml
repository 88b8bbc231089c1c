requirement:
  level: must
  need: After the scheduler is killed, running jobs go on and waiting ones keep their order.
  crash: 30m
nodes: [{name: n, count: 1, gpus: 8, model: H100}]
jobs:
  - {name: running, gpus: 8, duration: 40m}
  - {name: older, gpus: 8, submit: 10m}
  - {name: younger, gpus: 8, submit: 20m}
expect:
  - {job: running, finish: 40m, evictions: 0}
  - {job: older, start: 40m}
  - {job: younger, start: never}
