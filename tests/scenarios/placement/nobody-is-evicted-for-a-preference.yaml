# The job would rather have the H100, and could evict for it.
nodes: [{name: h, gpus: 1, model: H100}, {name: t, gpus: 1, model: T4}]
jobs:
  - {name: low, models: [H100], preemptible: true}
  - {name: high, prefer_models: [H100], priority: 1, submit: 1m}
expect:
  - {job: high, start: 1m, node: t}
  - {job: low, evictions: 0}
