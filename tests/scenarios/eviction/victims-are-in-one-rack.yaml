# The two lowest jobs are in different racks, which would not help the gang.
defaults: {preemptible: true, gpus: 8}
nodes:
  - {name: a, count: 2, gpus: 8, labels: {rack: a}}
  - {name: b, count: 2, gpus: 8, labels: {rack: b}}
jobs:
  - {name: a-firm, selector: {rack: a}, preemptible: false}
  - {name: a-lowest, selector: {rack: a}, priority: -2}
  - {name: b-low, selector: {rack: b}, priority: -1}
  - {name: b-plain, selector: {rack: b}}
  - {name: gang, replicas: 2, within: rack, priority: 1, submit: 1m}
expect:
  - {job: gang, start: 1m}
  - {job: a-lowest, evictions: 0}
  - {job: b-plain, evictions: 1}
