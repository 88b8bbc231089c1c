requirement:
  level: should
  need: A team that has just had the GPUs goes after one that has not.
nodes: [{name: n, count: 1, gpus: 8, model: H100}]
policy: {half_life: 7d}
queues: [{name: busy}, {name: quiet}]
jobs:
  - {name: first, queue: busy, gpus: 8, duration: 30m}
  - {name: second, queue: busy, gpus: 8, submit: 10m}
  - {name: newcomer, queue: quiet, gpus: 8, submit: 20m}
expect:
  - {job: newcomer, start: 30m}
