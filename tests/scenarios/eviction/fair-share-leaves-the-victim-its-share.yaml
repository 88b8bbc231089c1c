# a's share is 6, and it would be left with nothing.
defaults: {preemptible: true}
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: whole, user: a, gpus: 8, duration: 3h}
  - {name: small, user: b, gpus: 2, submit: 1m}
expect:
  - {job: whole, evictions: 0}
  - {job: small, start: 3h}
