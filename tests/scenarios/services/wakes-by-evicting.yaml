nodes: [{name: n, gpus: 1}]
jobs:
  - {name: model, priority: 1, sleep_after: 1m, requests: [{at: 1h, duration: 1m}]}
  - {name: batch, preemptible: true, checkpoint: signal, duration: 2h}
expect:
  - {job: model, start: 1h}
  - {job: batch, evictions: 1, finish: 2h2m}
