# Moving a job evicts it, and no rule lets a take from b.
defaults: {preemptible: true}
queues: [{name: a, quota: 0}, {name: b, quota: 16}]
nodes: [{name: n, count: 2, gpus: 8}]
jobs:
  - {name: first, queue: b, gpus: 4}
  - {name: spacer, queue: b, gpus: 4, duration: 2m}
  - {name: second, queue: b, gpus: 4, submit: 1m}
  - {name: wide, queue: a, gpus: 8, submit: 3m}
until: 30d
expect:
  - {job: first, evictions: 0, last_start: 0}
  - {job: second, evictions: 0, last_start: 1m}
  - {job: wide, start: never}
