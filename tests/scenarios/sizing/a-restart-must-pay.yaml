# A minute before its end, a job is not restarted for a GPU that has come free.
defaults: {preemptible: true, checkpoint: signal, restart_cost: 2m}
nodes: [{name: n, gpus: 2}]
jobs:
  - {name: other, preemptible: false, duration: 59m}
  - {name: a, speeds: {1: 0.5, 2: 1}, duration: 30m, estimate: 30m}
expect:
  - {job: a, resizes: 0, finish: 1h}
