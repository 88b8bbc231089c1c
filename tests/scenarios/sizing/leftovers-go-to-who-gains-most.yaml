defaults: {preemptible: true, checkpoint: signal}
nodes: [{name: n, gpus: 5}]
jobs:
  - {name: scales-badly, speeds: {1: 0.8, 2: 0.9, 4: 1}}
  - {name: scales-well, speeds: {1: 0.25, 2: 0.5, 4: 1}}
expect:
  - {job: scales-badly, replicas: 1}
  - {job: scales-well, replicas: 4}
