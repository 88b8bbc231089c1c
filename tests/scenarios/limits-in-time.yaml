# What comes free at an instant can be had by a job whose patience ends at that instant.
nodes: [{name: n, gpus: 1}]
jobs:
  - {name: overruns, duration: 2h, startup: 10m, time_limit: 1h}
  - {name: just-in-time, max_wait: 1h, duration: 1h, time_limit: 1h}
  - {name: gives-up, max_wait: 90m}
  - {name: now-or-never, submit: 1m, max_wait: 0}
  - {name: takes-no-time, duration: 0}
  - {name: slow-to-start, startup: 10m, duration: 20m}
expect:
  - {job: overruns, end: 1h, state: cancelled}
  - {job: just-in-time, start: 1h, finish: 2h}
  - {job: gives-up, end: 90m, state: failed}
  - {job: now-or-never, end: 1m, start: never}
  - {job: takes-no-time, finish: 2h}
  - {job: slow-to-start, start: 2h, finish: 2h30m}
