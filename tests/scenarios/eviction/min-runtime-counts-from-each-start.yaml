# Nothing else happens at 30m or at 70m: the scheduler wakes itself.
policy: {min_runtime: 30m}
nodes: [{name: n, gpus: 1}]
jobs:
  - {name: low, preemptible: true}
  - {name: first, priority: 1, submit: 1m, duration: 10m}
  - {name: second, priority: 1, submit: 45m, duration: 10m}
expect:
  - {job: first, start: 30m}
  - {job: second, start: 70m}
  - {job: low, evictions: 2, last_start: 80m}
