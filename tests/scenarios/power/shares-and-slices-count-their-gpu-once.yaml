nodes: [{name: n, gpus: 4, model: H100, mig: true}]
power: [{budget: 1400W}]
defaults: {duration: 1h}
jobs:
  - {name: half, gpus: 0.5}
  - {name: slices, mig: 1g, replicas: 7}
  - {name: other-half, gpus: 0.5}
  - {name: third, gpus: 0.1}
expect: [{job: slices, start: 0}, {job: other-half, start: 0}, {job: third, start: 1h}]
