# A higher priority and a queue within its quota pass. An equal does not.
policy: {hold_after: 0}
defaults: {queue: a, duration: 10m}
queues: [{name: a, quota: 6}, {name: b, quota: 2}]
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: blocker, duration: 1h}
  - {name: holder, gpus: 8, preemptible: true, submit: 1m}
  - {name: equal, submit: 2m}
  - {name: higher, priority: 1, submit: 3m}
  - {name: owner, queue: b, submit: 4m}
expect:
  - {job: higher, start: 3m}
  - {job: owner, start: 4m}
  - {job: holder, start: 1h}
  - {job: equal, start: 70m}
