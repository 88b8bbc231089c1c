nodes: [{name: n, gpus: 1}]
jobs:
  - {name: model, sleep_after: 5m, startup: 30, requests: [{at: 1h, duration: 10m}]}
  - {name: batch, submit: 61m, duration: 1h}
expect:
  - {job: model, start: 1h, state: asleep}
  - {job: batch, start: 1h15m30s}
