# Four nodes are free from 2h on, but only at 3h are three of them in one rack.
policy: {hold_after: 100h}
defaults: {gpus: 8}
nodes:
  - {name: a, count: 3, gpus: 8, labels: {rack: a}}
  - {name: b, count: 3, gpus: 8, labels: {rack: b}}
  - {name: rest, count: 260, gpus: 8, labels: {row: c}}
jobs:
  - {name: filler, replicas: 260, selector: row=c, duration: 150m}
  - {replicas: 2, selector: rack=a, duration: 1h}
  - {selector: rack=a, duration: 10h}
  - {replicas: 2, selector: rack=b, duration: 2h}
  - {selector: rack=b, duration: 3h}
  - {name: gang, replicas: 3, within: rack, submit: 10m, duration: 1h}
expect: [{job: gang, start: 3h}]
