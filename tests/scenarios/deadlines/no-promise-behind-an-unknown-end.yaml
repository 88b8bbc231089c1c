nodes: [{name: n, gpus: 1}]
jobs:
  - {name: running, duration: 5h}
  - {name: due, submit: 1m, duration: 1h, estimate: 1h, deadline: 4h}
expect:
  - {job: due, promise: never, start: 5h, state: succeeded}
