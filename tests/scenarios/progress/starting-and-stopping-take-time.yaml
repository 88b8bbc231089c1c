# It works from 5m to 25m, exits at 28m, starts again at 38m and works on from 45m.
nodes: [{name: n, gpus: 1}]
jobs:
  - {name: low, preemptible: true, checkpoint: signal, duration: 1h,
     startup: 5m, restart_cost: 2m, stop_time: 3m}
  - {name: high, priority: 1, submit: 25m, duration: 10m}
expect:
  - {job: high, start: 28m}
  - {job: low, last_start: 38m, finish: 85m}
