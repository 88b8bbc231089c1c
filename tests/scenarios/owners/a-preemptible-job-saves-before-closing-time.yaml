nodes: [{name: w, gpus: 1, available: "19:00-07:00"}]
jobs:
  - {name: long, preemptible: true, checkpoint: signal, stop_grace: 10m, stop_time: 2m, duration: 10h}
expect:
  - {job: long, start: 0, evictions: 1, last_start: 19h, finish: 22h10m}
