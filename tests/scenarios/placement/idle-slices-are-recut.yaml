# The GPU is cut in seven, then in two, and then given whole.
defaults: {duration: 10m}
nodes: [{name: n, gpus: 1, model: H100, mig: true}]
jobs:
  - {name: sevenths, mig: 1g, replicas: 7}
  - {name: halves, mig: 3g, replicas: 2, submit: 1m}
  - {name: whole, submit: 2m}
expect:
  - {job: sevenths, start: 0}
  - {job: halves, start: 10m}
  - {job: whole, start: 20m}
