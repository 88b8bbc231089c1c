# The small nodes would be filled exactly, but one large node holds the whole gang.
nodes: [{name: small, count: 4, gpus: 2}, {name: large, gpus: 8}]
jobs:
  - {name: gang, gpus: 2, replicas: 4}
  - {name: finds-it-full, gpus: 3, submit: 1m}
expect:
  - {job: gang, node: large}
  - {job: finds-it-full, start: never}
