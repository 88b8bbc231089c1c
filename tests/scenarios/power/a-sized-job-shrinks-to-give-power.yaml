nodes: [{name: n, gpus: 8, model: H100}]
power: [{budget: 2800W}]
jobs:
  - {name: sized, preemptible: true, checkpoint: signal, speeds: {2: 0.4, 4: 0.6, 8: 1}}
  - {name: pair, gpus: 2, submit: 1h, duration: 1h}
expect: [{job: pair, start: 1h}, {job: sized, evictions: 0, resizes: 2, size: 4}]
