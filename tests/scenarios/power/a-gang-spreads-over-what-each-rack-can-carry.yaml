nodes:
  - {name: a, gpus: 8, model: H100, labels: {rack: a}}
  - {name: b, gpus: 8, model: H100, labels: {rack: b}}
power: [{selector: {rack: a}, budget: 2800W}, {selector: {rack: b}, budget: 2800W}]
jobs:
  - {name: gang, gpus: 2, replicas: 4, duration: 1h}
  - {name: in-one-rack, gpus: 2, replicas: 3, within: rack}
  - {name: roles, roles: [{name: x, gpus: 3}, {name: y, gpus: 4}], duration: 1h}
expect:
  - {job: gang, start: 0}
  - {job: in-one-rack, state: failed}
  - {job: roles, start: 1h}
