# Evicted by priority, `middle` is still within its queue's quota, and takes that back at once.
defaults: {preemptible: true, queue: a}
queues: [{name: a, quota: 2}, {name: b}]
nodes: [{name: l, gpus: 1, labels: {side: l}}, {name: r, gpus: 1, labels: {side: r}}]
jobs:
  - {name: borrower, queue: b, selector: {side: r}}
  - {name: middle, submit: 1m}
  - {name: high, priority: 1, selector: {side: l}, submit: 2m}
expect:
  - {job: middle, evictions: 1, last_start: 2m}
  - {job: borrower, evictions: 1}
