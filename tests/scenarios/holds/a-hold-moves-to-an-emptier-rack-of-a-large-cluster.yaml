# Above 256 nodes only the racks that change are looked at. The gang holds rack a, until two nodes of
# rack b come free. It must then keep `later` off those, and it starts when the third follows.
policy: {hold_after: 0}
defaults: {gpus: 8}
nodes:
  - {name: a, count: 3, gpus: 8, labels: {rack: a}}
  - {name: b, count: 3, gpus: 8, labels: {rack: b}}
  - {name: rest, count: 260, gpus: 8, labels: {row: c}}
jobs:
  - {name: filler, replicas: 260, selector: row=c, duration: 10h}
  - {name: long, replicas: 2, selector: rack=a, duration: 10h}
  - {name: brief, selector: rack=a, duration: 5m}
  - {name: pair, replicas: 2, selector: rack=b, duration: 1h}
  - {name: third, selector: rack=b, duration: 2h}
  - {name: gang, replicas: 3, within: rack, submit: 10m, duration: 1h}
  - {name: later, selector: rack=b, submit: 90m, duration: 5h}
expect: [{job: gang, start: 2h}, {job: later, start: 3h}]
