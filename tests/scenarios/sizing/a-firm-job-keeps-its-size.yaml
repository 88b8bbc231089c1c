nodes: [{name: n, gpus: 1, model: H100, mig: true}]
jobs:
  - {name: firm, speeds: {3g: 0.5, 7g: 1}, duration: 2h}
  - {name: later, mig: 3g, submit: 1h}
expect:
  - {job: firm, size: 7g, resizes: 0}
  - {job: later, start: 2h}
