# What runs there finishes.
nodes: [{name: n, gpus: 2}]
jobs:
  - {name: running, duration: 1h, preemptible: true}
  - {name: next, submit: 2m}
events: [{at: 1m, drain: n}, {at: 2h, resume: n}]
expect:
  - {job: running, finish: 1h}
  - {job: next, start: 2h}
