# The job asks for one GPU more than its queue's quota, and more than its share.
defaults: {preemptible: true}
queues: [{name: owner, quota: 7}, {name: other}]
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: borrower, queue: other, gpus: 4, duration: 5h}
  - {name: too-large, queue: owner, gpus: 8, submit: 1m}
expect:
  - {job: borrower, evictions: 0}
  - {job: too-large, start: 5h}
