# 40 minutes before the eviction and 20 after use up the limit. `max_wait` no longer applies.
nodes: [{name: n, gpus: 1}]
jobs:
  - {name: low, preemptible: true, time_limit: 1h, max_wait: 5m}
  - {name: high, priority: 1, submit: 40m, duration: 30m}
expect: [{job: low, last_start: 70m, end: 90m, state: cancelled}]
