# Both deadlines can be kept on one GPU, so the other stays empty.
policy: {goal: saving}
defaults: {preemptible: true, checkpoint: signal, speeds: {1g: 0.2, 3g: 0.5, 7g: 1}}
nodes: [{name: n, count: 2, gpus: 1, model: H100, mig: true}]
jobs:
  - {name: a, duration: 1h, estimate: 1h, deadline: 3h}
  - {name: b, duration: 1h, estimate: 1h, deadline: 3h}
  - {name: whole, speeds: {7g: 1}, submit: 10m}
expect:
  - {job: whole, start: 10m}
  - {job: a, size: 3g, promise: 0, resizes: 0, finish: 2h}
  - {job: b, size: 3g, promise: 0, resizes: 0, finish: 2h}
