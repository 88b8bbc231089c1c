# One replica less would bring b to its quota, but the owner needs two, which is below the minimum.
queues: [{name: a, quota: 6}, {name: b, quota: 6}]
nodes:
  - {name: big, gpus: 4, labels: {size: big}}
  - {name: small, count: 2, gpus: 2}
  - {name: other, gpus: 4, model: X}
jobs:
  - {name: elastic, queue: b, gpus: 2, replicas: 4, min_replicas: 3, preemptible: true}
  - {name: owner, queue: a, gpus: 4, selector: {size: big}, submit: 1h}
expect:
  - {job: owner, start: 1h}
  - {job: elastic, evictions: 1}
