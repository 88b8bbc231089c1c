# a would fall below its share of 5, and b already has a GPU.
defaults: {preemptible: true}
nodes: [{name: n, gpus: 9}]
jobs:
  - {name: a1, user: a, gpus: 4}
  - {name: a2, user: a, gpus: 4}
  - {name: b1, user: b, duration: 30m}
  - {name: b2, user: b, gpus: 3, submit: 1m}
expect: [{job: b2, start: 30m}]
