# Two sized jobs move onto one GPU, so that a firm job of fixed size has the other.
nodes: [{name: n, gpus: 2, model: H100, mig: true}]
jobs:
  - {name: a, preemptible: true, checkpoint: signal, speeds: {3g: 0.5, 7g: 1}}
  - {name: b, preemptible: true, checkpoint: signal, speeds: {3g: 0.5, 7g: 1}}
  - {name: fixed, submit: 1h}
expect:
  - {job: fixed, start: 1h}
  - {job: a, size: 3g, evictions: 0}
  - {job: b, size: 3g, evictions: 0}
