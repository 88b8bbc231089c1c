# A sized job that only waits its turn holds the GPU, and gives way to a deadline as it would if it ran.
policy: {hold_after: 10m}
defaults: {preemptible: true, checkpoint: signal, speeds: {1: 1, 2: 1.5}}
nodes: [{name: n, gpus: 2}]
jobs:
  - {name: first}
  - {name: second}
  - {name: holder}
  - {name: due, submit: 1h, duration: 1h, estimate: 1h, deadline: 90m}
expect:
  - {job: due, promise: 1h, start: 1h, finish: 2h}
  - {job: second, evictions: 1}
