# `large` was submitted long ago, but is evicted at 2h and so holds from 3h.
nodes: [{name: n, gpus: 4}]
jobs:
  - {name: large, gpus: 4, preemptible: true}
  - {name: urgent, gpus: 2, priority: 1, submit: 2h, duration: 3h}
  - {name: early, submit: 2h50m, duration: 5m}
  - {name: late, submit: 3h10m}
until: 5h30m
expect:
  - {job: early, start: 2h50m}
  - {job: late, start: never}
  - {job: large, last_start: 5h}
