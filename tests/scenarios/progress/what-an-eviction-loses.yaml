# All three are stopped after 50 minutes and return at 1h.
defaults: {preemptible: true, duration: 2h}
nodes: [{name: n, gpus: 3}]
jobs:
  - {name: nothing, checkpoint: signal}
  - {name: ten-minutes, checkpoint: 20m}
  - {name: everything, checkpoint: none}
  - {name: high, gpus: 3, priority: 1, submit: 50m, duration: 10m}
expect:
  - {job: nothing, finish: 2h10m}
  - {job: ten-minutes, finish: 2h20m}
  - {job: everything, finish: 3h}
