defaults: {preemptible: true, checkpoint: signal, deadline: 3d}
nodes: [{name: w, gpus: 2, available: "00:00-06:00"}]
jobs:
  - {name: short, estimate: 5h, duration: 5h}
  - {name: long, estimate: 8h, duration: 8h}
expect:
  - {job: short, promise: 0, evictions: 0}
  - {job: long, start: 0, evictions: 1, promise: 1d}
