# It takes neither a job that would lose its work, nor one of higher priority, nor a firm one.
defaults: {preemptible: true, checkpoint: signal, queue: q, duration: 5h}
queues: [{name: q, turn: 1h}]
nodes: [{name: n, gpus: 3}]
jobs:
  - {name: unsaved, checkpoint: none}
  - {name: higher, priority: 1}
  - {name: firm, preemptible: false}
  - {name: next, submit: 1m}
expect: [{job: next, start: 5h}]
