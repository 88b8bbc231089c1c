requirement:
  level: should
  need: Small jobs are packed, so that a whole node stays free for a large one.
nodes: [{name: n, count: 2, gpus: 8, model: H100}]
jobs:
  - {name: small-1, gpus: 1, submit: 0m}
  - {name: small-2, gpus: 1, submit: 1m}
  - {name: small-3, gpus: 1, submit: 2m}
  - {name: large, gpus: 8, submit: 10m}
expect:
  - {job: large, start: 10m}
