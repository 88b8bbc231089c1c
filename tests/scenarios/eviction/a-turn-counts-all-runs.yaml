# `long` has had 40 minutes before the interruption, so its turn ends 20 minutes after it.
defaults: {preemptible: true, checkpoint: 10m, queue: q}
queues: [{name: q, turn: 1h}]
nodes: [{name: n, gpus: 1}]
jobs:
  - {name: long}
  - {name: urgent, priority: 1, submit: 40m, duration: 10m}
  - {name: next, submit: 55m, duration: 10m}
expect:
  - {job: next, start: 70m}
  - {job: long, evictions: 2}
