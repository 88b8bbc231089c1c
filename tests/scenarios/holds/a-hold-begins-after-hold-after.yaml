# A small job passes the large one in its first hour of waiting, and none does after that.
nodes: [{name: n, gpus: 4}]
jobs:
  - {name: blocker, gpus: 2, duration: 3h}
  - {name: large, gpus: 4, duration: 1h}
  - {name: early, submit: 59m, duration: 10m}
  - {name: late, submit: 61m}
expect:
  - {job: early, start: 59m}
  - {job: large, start: 3h}
  - {job: late, start: 4h}
