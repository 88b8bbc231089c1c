# A job gives up half of its GPU for a newcomer, and has it back afterwards. Each change costs 30 s.
defaults: {preemptible: true, checkpoint: signal, restart_cost: 30, speeds: {3g: 0.5, 7g: 1}}
nodes: [{name: n, gpus: 1, model: H100, mig: true}]
jobs:
  - {name: first, duration: 2h}
  - {name: second, submit: 1h, duration: 10m}
expect:
  - {job: second, start: 1h, size: 3g, finish: 1h20m}
  - {job: first, evictions: 0, resizes: 2, size: 7g, finish: 2h10m45s}
