requirement:
  level: must
  need: One team's long backlog does not keep another team's first job waiting.
nodes: [{name: n, count: 1, gpus: 8, model: H100}]
queues: [{name: flooding}, {name: other}]
jobs:
  - {name: long, queue: flooding, gpus: 4}
  - {name: short, queue: flooding, gpus: 4, duration: 30m}
  - {name: backlog-1, queue: flooding, gpus: 4, submit: 10m}
  - {name: backlog-2, queue: flooding, gpus: 4, submit: 10m}
  - {name: backlog-3, queue: flooding, gpus: 4, submit: 10m}
  - {name: backlog-4, queue: flooding, gpus: 4, submit: 10m}
  - {name: single, queue: other, gpus: 4, submit: 20m}
expect:
  - {job: single, start: 30m}
