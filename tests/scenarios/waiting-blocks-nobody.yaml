nodes: [{name: n, gpus: 7}]
jobs:
  - {name: running, gpus: 4, duration: 1h}
  - {name: waiting, gpus: 4, duration: 1h}
  - {name: small, submit: 1m, duration: 10h}
expect:
  - {job: small, start: 1m}
  - {job: waiting, start: 1h}
