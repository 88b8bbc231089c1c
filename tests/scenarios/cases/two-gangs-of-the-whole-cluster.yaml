# One runs whole. The other takes nothing, although by share half of the cluster is its own.
defaults: {preemptible: true, gpus: 8, replicas: 100, duration: 3h}
nodes: [{name: n, count: 100, gpus: 8}]
jobs: [{name: one, user: a}, {name: two, user: b}]
expect:
  - {job: one, start: 0, replicas: 100, evictions: 0}
  - {job: two, start: 3h, replicas: 100}
