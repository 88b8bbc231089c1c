# The smaller job cannot use the H100s, so their holder does not keep it from holding.
policy: {hold_after: 0}
nodes: [{name: h, gpus: 8, model: H100}, {name: a, gpus: 2, model: A100}]
jobs:
  - {name: on-h, models: [H100]}
  - {name: on-a, models: [A100], duration: 1h}
  - {name: large, gpus: 8, submit: 1m}
  - {name: smaller, gpus: 2, models: [A100], submit: 2m, duration: 1h}
  - {name: kept-out, models: [A100], submit: 3m}
expect:
  - {job: smaller, start: 1h}
  - {job: kept-out, start: 2h}
