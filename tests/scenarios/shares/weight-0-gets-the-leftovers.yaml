# The scavenger gives up everything that is wanted, and takes nothing back by force.
defaults: {preemptible: true, gpus: 4}
queues: [{name: a}, {name: scavenger, weight: 0}]
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: scavenger, queue: scavenger}
  - {name: a1, queue: a, submit: 1m, duration: 30m}
  - {name: a2, queue: a, submit: 2m, duration: 30m}
expect:
  - {job: a2, start: 2m, evictions: 0}
  - {job: a1, evictions: 0}
  - {job: scavenger, start: 0, evictions: 1, last_start: 31m}
