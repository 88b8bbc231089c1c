# On a single GPU, a gang of MIG slices can run and a gang of fractions cannot.
nodes: [{name: n, gpus: 1, model: H100, mig: true}]
jobs:
  - {name: fractions, gpus: 0.1, replicas: 2}
  - {name: slices, mig: 2g, replicas: 3}
  - {name: too-many-slices, mig: 2g, replicas: 4}
expect:
  - {job: fractions, state: failed}
  - {job: slices, start: 0, replicas: 3}
  - {job: too-many-slices, state: failed}
