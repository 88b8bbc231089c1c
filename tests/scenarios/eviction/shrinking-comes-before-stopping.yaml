# The rigid job would lose no work, and still the elastic one gives way until it is at its minimum.
defaults: {preemptible: true}
nodes: [{name: n, gpus: 4}]
jobs:
  - {name: rigid, checkpoint: signal}
  - {name: elastic, replicas: 3, min_replicas: 2}
  - {name: high1, priority: 1, submit: 1m}
  - {name: high2, priority: 1, submit: 2m}
expect:
  - {job: elastic, replicas: 2, last_start: 0, state: running}
  - {job: rigid, evictions: 1}
  - {job: high2, start: 2m}
