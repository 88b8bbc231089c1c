requirement:
  level: may
  need: Where two teams may each use everything, the more urgent job starts first, whoever's it is.
nodes: [{name: n, count: 1, gpus: 8, model: H100}]
queues: [{name: vision, quota: 8, limit: 8}, {name: speech, quota: 8, limit: 8}]
jobs:
  - {name: long, queue: vision, gpus: 4}
  - {name: short, queue: speech, gpus: 4, duration: 30m}
  - {name: routine, queue: speech, gpus: 4, submit: 10m}
  - {name: urgent, queue: vision, gpus: 4, priority: 10, submit: 20m}
expect:
  - {job: urgent, start: 30m}
