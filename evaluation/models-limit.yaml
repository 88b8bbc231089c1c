requirement:
  level: should
  need: A team's use of a scarce model can be limited without limiting the others.
  controls: [first, other]
nodes:
  - {name: h, gpus: 8, model: H100}
  - {name: l, gpus: 8, model: L40S}
queues: [{name: team, limit: {H100: 4}}]
jobs:
  - {name: first, queue: team, gpus: 4, models: [H100]}
  - {name: second, queue: team, gpus: 4, models: [H100], submit: 10m}
  - {name: other, queue: team, gpus: 8, models: [L40S], submit: 10m}
expect:
  - {job: first, start: 0}
  - {job: second, start: never}
  - {job: other, start: 10m}
