requirement:
  level: should
  need: Teams with limits of their own are also held to their department's, together.
  controls: [first]
nodes: [{name: n, count: 2, gpus: 8, model: H100}]
queues:
  - {name: department, limit: 8}
  - {name: vision, parent: department, limit: 6}
  - {name: speech, parent: department, limit: 6}
jobs:
  - {name: first, queue: vision, gpus: 6, duration: 20m}
  - {name: second, queue: speech, gpus: 6, submit: 10m}
expect:
  - {job: first, start: 0}
  - {job: second, start: 20m}
