# The guest is within its quota. Evicted for the holder, it could at once reclaim its place.
defaults: {preemptible: true}
queues: [{name: a, quota: 4}, {name: b, quota: 4}]
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: blocker, queue: a, gpus: 4, duration: 3h}
  - {name: holder, queue: a, gpus: 8}
  - {name: guest, queue: b, gpus: 2, submit: 2h, duration: 2h}
expect:
  - {job: guest, start: 2h, evictions: 0}
  - {job: holder, start: 4h}
