# With nobody else there, a job runs at its fastest, and is not started small first.
defaults: {preemptible: true, checkpoint: signal, restart_cost: 30}
nodes: [{name: n, gpus: 1, model: H100, mig: true}]
jobs:
  - {name: a, speeds: {1g: 0.4, 3g: 0.8, 7g: 1}, duration: 1h}
expect:
  - {job: a, size: 7g, resizes: 0, finish: 1h}
