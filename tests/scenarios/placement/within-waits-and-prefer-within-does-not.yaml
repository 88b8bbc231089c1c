# One node is free in each rack.
defaults: {gpus: 8, duration: 30m}
nodes:
  - {name: a, count: 2, gpus: 8, labels: {rack: a}}
  - {name: b, count: 2, gpus: 8, labels: {rack: b}}
jobs:
  - {name: in-a, selector: {rack: a}, duration: 5h}
  - {name: in-b, selector: {rack: b}}
  - {name: must, replicas: 2, within: rack, submit: 1m}
  - {name: should, replicas: 2, prefer_within: rack, submit: 2m, duration: 10m}
expect:
  - {job: should, start: 2m}
  - {job: must, start: 30m}
