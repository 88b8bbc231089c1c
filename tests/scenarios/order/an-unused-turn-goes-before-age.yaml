# `long` is the oldest, but has had its turn.
defaults: {preemptible: true, checkpoint: signal, queue: q}
queues: [{name: q, turn: 1h}]
nodes: [{name: n, gpus: 1}]
jobs:
  - {name: long, duration: 3h}
  - {name: first, submit: 10m, duration: 20m}
  - {name: second, submit: 70m, duration: 20m}
expect:
  - {job: first, start: 1h}
  - {job: second, start: 80m}
  - {job: long, evictions: 1, last_start: 100m, finish: 220m}
