# The lowest job's slice, at 4, is of no use to a 4g.
defaults: {preemptible: true}
nodes: [{name: n, gpus: 1, model: H100, mig: true}]
jobs:
  - {name: lowest, mig: 3g, priority: -1}
  - {name: low, mig: 2g, submit: 1m}
  - {name: high, mig: 4g, priority: 1, submit: 2m}
expect:
  - {job: high, start: 2m}
  - {job: low, evictions: 1}
  - {job: lowest, evictions: 0}
