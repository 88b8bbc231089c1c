# Neither a head start nor a high priority buys more than an equal part.
nodes: [{name: n, gpus: 2}]
defaults: {duration: 1h}
jobs:
  - {name: a1, user: a, priority: 9}
  - {name: a2, user: a, priority: 9}
  - {name: a3, user: a, priority: 9}
  - {name: b1, user: b}
  - {name: c1, user: c, submit: 10m}
expect:
  - {job: a1, start: 0}
  - {job: b1, start: 0}
  - {job: c1, start: 1h}
  - {job: a2, start: 1h}
  - {job: a3, start: 2h}
