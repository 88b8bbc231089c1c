requirement:
  level: must
  need: A job can require a GPU model, or prefer one and fall back on another.
nodes:
  - {name: h, gpus: 8, model: H100}
  - {name: l, gpus: 8, model: L40S}
jobs:
  - {name: prefers, gpus: 8, prefer_models: [L40S]}
  - {name: falls-back, gpus: 4, prefer_models: [L40S], submit: 10m}
  - {name: requires, gpus: 4, models: [L40S], submit: 20m}
expect:
  - {job: prefers, node: l}
  - {job: falls-back, start: 10m}
  - {job: requires, start: never}
