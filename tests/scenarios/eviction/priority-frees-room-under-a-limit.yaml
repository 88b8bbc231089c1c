# GPUs are free, and the victim is on another node: it is the limit that binds.
defaults: {preemptible: true, queue: q, gpus: 2}
queues: [{name: q, limit: 2}]
nodes: [{name: a, gpus: 8, model: A100}, {name: h, gpus: 8, model: H100}]
jobs:
  - {name: low, models: [A100], stop_time: 30s}
  - {name: high, models: [H100], priority: 1, submit: 1m}
expect:
  - {job: low, evictions: 1}
  - {job: high, start: 90s}
