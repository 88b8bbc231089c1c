# Preferred models are tried in order, and never waited for.
nodes:
  - {name: t4, gpus: 1, model: T4}
  - {name: a100, gpus: 1, model: A100}
  - {name: h100, gpus: 1, model: H100}
defaults: {prefer_models: [H100, A100]}
jobs: [{name: first}, {name: second}, {name: third}]
expect:
  - {job: first, node: h100}
  - {job: second, node: a100}
  - {job: third, node: t4, start: 0}
