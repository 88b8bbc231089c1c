# A 4g can only start at 0. With both there the GPU is full.
nodes: [{name: n, gpus: 1, model: A100, mig: true}]
jobs:
  - {name: three, mig: 3g}
  - {name: four, mig: 4g.20gb, submit: 1m}
  - {name: one, mig: 1g, submit: 2m}
expect:
  - {job: four, start: 1m}
  - {job: one, state: waiting}
