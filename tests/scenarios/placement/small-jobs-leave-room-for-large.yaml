# The halves share a GPU and the small jobs a node, so the other node stays whole.
nodes: [{name: n, count: 2, gpus: 4}]
jobs:
  - {name: half, gpus: 0.5}
  - {name: one, submit: 1m}
  - {name: other-half, gpus: 0.5, submit: 2m}
  - {name: two, gpus: 2, submit: 3m}
  - {name: four, gpus: 4, submit: 4m}
expect: [{job: four, start: 4m}]
