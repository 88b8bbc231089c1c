requirement:
  level: may
  need: Jobs that may be interrupted are moved together, to free a node for one of equal priority.
  gpus: {user: 14}
nodes: [{name: n, count: 2, gpus: 8, model: H100}]
jobs:
  - {name: filler-1, gpus: 5, duration: 20m}
  - {name: filler-2, gpus: 5, duration: 20m}
  - {name: movable-1, gpus: 3, preemptible: true, submit: 10m}
  - {name: movable-2, gpus: 3, preemptible: true, submit: 10m}
  - {name: large, gpus: 8, submit: 30m}
