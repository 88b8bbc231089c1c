requirement:
  level: should
  need: Jobs share a GPU by fractions, and no GPU is promised more than it has.
nodes: [{name: n, gpus: 2, model: H100}]
jobs:
  - {name: share-1, gpus: 0.6}
  - {name: share-2, gpus: 0.6}
  - {name: fits, gpus: 0.1, submit: 10m}
  - {name: too-large, gpus: 0.6, submit: 20m}  # 0.7 is free, but on two GPUs
expect:
  - {job: fits, start: 10m}
  - {job: too-large, start: never}
