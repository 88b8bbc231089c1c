requirement:
  level: must
  need: A large job is not overtaken by smaller ones that come after it.
nodes: [{name: n, count: 1, gpus: 8, model: H100}]
policy: {hold_after: 0}  # a waiting job is to be protected from the first moment
jobs:
  - {name: early, gpus: 4, duration: 20m, time_limit: 1h}
  - {name: late, gpus: 4, duration: 40m, time_limit: 1h}
  - {name: large, gpus: 8, submit: 5m, duration: 1h, time_limit: 2h}
  - {name: long, gpus: 4, submit: 10m, duration: 2h, time_limit: 3h}
until: 50m
expect:
  - {job: large, start: 40m}
