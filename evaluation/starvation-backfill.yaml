requirement:
  level: should
  need: While GPUs are kept for a large job, a short one that will not delay it uses them.
  controls: [large]
nodes: [{name: n, count: 1, gpus: 8, model: H100}]
policy: {hold_after: 0}  # a waiting job is to be protected from the first moment
jobs:
  - {name: early, gpus: 4, duration: 20m, time_limit: 1h}
  - {name: late, gpus: 4, duration: 40m, time_limit: 1h}
  - {name: large, gpus: 8, submit: 5m, duration: 1h, time_limit: 2h}
  - {name: long, gpus: 4, submit: 10m, duration: 2h, time_limit: 3h}
  - {name: short, gpus: 4, submit: 25m, duration: 10m, time_limit: 15m}
until: 50m
expect:
  - {job: short, start: 25m}
  - {job: large, start: 40m}
