# One gang runs whole, and the other holds nothing meanwhile.
nodes: [{name: n, count: 100, gpus: 8}, {name: spare, gpus: 8}]
jobs:
  - {name: one, user: a, gpus: 8, replicas: 100, duration: 1h}
  - {name: two, user: b, gpus: 8, replicas: 100, duration: 1h}
  - {name: small, user: c, gpus: 8, submit: 1m, duration: 1m}
expect:
  - {job: one, start: 0}
  - {job: small, start: 1m}
  - {job: two, start: 1h}
