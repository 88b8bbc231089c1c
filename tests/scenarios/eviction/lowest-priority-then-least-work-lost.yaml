# The victims go in this order: low, saved, young.
defaults: {preemptible: true}
nodes: [{name: n, gpus: 4}]
jobs:
  - {name: old}
  - {name: low, priority: -1}
  - {name: saved, checkpoint: signal}
  - {name: young, submit: 10m}
  - {name: high1, priority: 1, submit: 20m}
  - {name: high2, priority: 1, submit: 21m}
  - {name: high3, priority: 1, submit: 22m}
expect:
  - {job: old, evictions: 0}
  - {job: high3, start: 22m}
