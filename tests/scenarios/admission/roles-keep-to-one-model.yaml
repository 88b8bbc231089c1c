# Each role fits somewhere, but not both on one model. A role without GPUs may go anywhere.
nodes:
  - {name: h, gpus: 4, model: H100, cpus: 8}
  - {name: a, gpus: 2, model: A100, cpus: 64}
jobs:
  - {name: mixed, roles: [{name: trainer, gpus: 4}, {name: critic, gpus: 2}]}
  - {name: with-driver, roles: [{name: trainer, gpus: 4}, {name: driver, gpus: 0, cpus: 32}]}
expect:
  - {job: mixed, state: failed}
  - {job: with-driver, start: 0, node: h, replicas: 2}
