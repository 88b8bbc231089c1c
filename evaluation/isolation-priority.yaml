requirement:
  level: must
  need: A team cannot take another's quota by raising its own priorities.
  controls: [own]
nodes: [{name: n, count: 1, gpus: 8, model: H100}]
queues: [{name: modest, quota: 4}, {name: pushy, quota: 4}]
jobs:
  - {name: routine, queue: modest, gpus: 4, preemptible: true}
  - {name: own, queue: pushy, gpus: 4, priority: 100}
  - {name: extra, queue: pushy, gpus: 4, priority: 100, submit: 10m}
expect:
  - {job: routine, evictions: 0}
  - {job: own, start: 0}
