requirement:
  level: should
  need: Quota is taken back from the team that is over its own, not from the newest job.
  controls: [modest]
nodes: [{name: n, count: 3, gpus: 8, model: H100}]
queues: [{name: lender, quota: 8}, {name: over, quota: 8}, {name: under, quota: 8}]
jobs:
  - {name: greedy-1, queue: over, gpus: 8, preemptible: true}
  - {name: greedy-2, queue: over, gpus: 8, preemptible: true}
  - {name: modest, queue: under, gpus: 8, preemptible: true, submit: 10m}
  - {name: back, queue: lender, gpus: 8, submit: 20m}
expect:
  - {job: back, start: 20m}
  - {job: modest, start: 10m, evictions: 0}
