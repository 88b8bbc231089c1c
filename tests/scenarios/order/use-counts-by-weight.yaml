# After b's 10 minutes, a goes first until it has had more than 25.
defaults: {duration: 10m, submit: 1m, queue: a}
queues: [{name: a, weight: 2.5}, {name: b}]
nodes: [{name: n, gpus: 1}]
jobs:
  - {name: b1, queue: b, submit: 0}
  - {name: b2, queue: b, submit: 0}
  - {name: a1}
  - {name: a2}
  - {name: a3}
  - {name: a4}
expect:
  - {job: a3, start: 30m}
  - {job: b2, start: 40m}
  - {job: a4, start: 50m}
