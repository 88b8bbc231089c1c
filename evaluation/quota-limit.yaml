requirement:
  level: must
  need: A job that would take its team over a limit waits, and starts once there is room.
  controls: [small]
nodes: [{name: n, count: 2, gpus: 8, model: H100}]
queues: [{name: team, limit: 8}]
jobs:
  - {name: first, queue: team, gpus: 5, duration: 30m}
  - {name: second, queue: team, gpus: 7, submit: 10m}
  - {name: small, queue: team, gpus: 1, submit: 20m}
expect:
  - {job: second, start: 30m}
  - {job: small, start: 20m}
