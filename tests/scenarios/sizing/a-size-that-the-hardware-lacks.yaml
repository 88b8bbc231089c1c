nodes: [{name: n, gpus: 4, model: L40S}]
jobs:
  - {name: no-slices, speeds: {1g: 0.4, 7g: 1}}
  - {name: too-many, speeds: {2: 0.4, 8: 1}}
expect:
  - {job: no-slices, state: failed}
  - {job: too-many, state: failed}
