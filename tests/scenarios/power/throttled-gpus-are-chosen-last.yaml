nodes: [{name: hot, gpus: 2}, {name: cool, count: 2, gpus: 1}]
events: [{at: 0, throttle: hot}]
jobs:
  - {name: gang, replicas: 2, submit: 1m}
  - {name: last, submit: 2m}
expect: [{job: gang, node: cool-0}, {job: last, start: 2m, node: hot}]
