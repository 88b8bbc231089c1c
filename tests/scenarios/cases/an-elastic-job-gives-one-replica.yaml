# It gives up what is needed and no more.
defaults: {preemptible: true}
nodes: [{name: n, gpus: 11}]
jobs:
  - {name: elastic, replicas: 11, min_replicas: 1}
  - {name: high, priority: 1, submit: 1m}
expect:
  - {job: elastic, replicas: 10, last_start: 0, state: running}
  - {job: high, start: 1m}
