# Once both have run for an hour, neither evicts the other again.
defaults: {preemptible: true, checkpoint: signal, queue: q, duration: 5h}
queues: [{name: q, turn: 1h}]
nodes: [{name: n, gpus: 1}]
jobs: [{name: first}, {name: second}]
expect:
  - {job: second, start: 1h, finish: 6h, evictions: 0}
  - {job: first, evictions: 1, finish: 10h}
