nodes: [{name: n, gpus: 8, model: H100}]
power: [{budget: 2800W}]
jobs:
  - {name: first, gpus: 2, estimate: 1h, duration: 1h}
  - {name: due, gpus: 4, estimate: 1h, duration: 1h, deadline: 2h10m, submit: 1m}
  - {name: endless, gpus: 2, submit: 2m}
expect: [{job: due, promise: 1m, finish: 2h}, {job: endless, start: 2h}]
