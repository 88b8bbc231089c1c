# Only the job on that GPU stops, firm though it is. It starts again when another GPU is free.
nodes: [{name: n, gpus: 2}]
jobs:
  - {name: on-0, duration: 1h}
  - {name: on-1, duration: 1h}
events: [{at: 10m, fail: "n:1"}]
expect:
  - {job: on-0, finish: 1h}
  - {job: on-1, last_start: 1h, finish: 2h, evictions: 0}
