# `sized` has a pledge that ends where that of `second` begins. Its own deadline would let it be
# slowed for `unpromised`, but the other promise does not.
nodes: [{name: n, gpus: 1, model: H100, mig: true}]
defaults: {preemptible: true, checkpoint: signal}
jobs:
  - {name: first, preemptible: false, submit: 7m, duration: 30m, estimate: 30m}
  - {name: second, submit: 23m, duration: 1h, estimate: 1h, deadline: 2h, checkpoint: none}
  - {name: unpromised, submit: 28m, duration: 1h, estimate: 1h, deadline: 2h, restart_cost: 30, speeds: {1g: 0.38, 2g: 0.53, 3g: 0.7, 7g: 1}}
  - {name: sized, submit: 32m, duration: 30m, estimate: 30m, deadline: 2h, restart_cost: 30, speeds: {1g: 0.14, 2g: 0.28, 4g: 0.57, 7g: 1}}
expect:
  - {job: sized, promise: 32m, size: 7g, finish: 81m}
  - {job: second, promise: 23m, start: 81m, finish: 141m}
