# With half of the GPUs gone, quotas of 12 and 4 are 6 and 2.
defaults: {preemptible: true}
queues: [{name: a, quota: 12}, {name: b, quota: 4}]
nodes: [{name: n, count: 2, gpus: 8}]
jobs:
  - {name: elastic, queue: a, replicas: 8, min_replicas: 1, submit: 1m}
  - {name: two, queue: b, gpus: 2, submit: 2m}
  - {name: third, queue: b, submit: 3m}
events: [{at: 0, fail: n-1}, {at: 30m, resume: n-1}]
expect:
  - {job: two, start: 2m}
  - {job: third, start: 30m}
