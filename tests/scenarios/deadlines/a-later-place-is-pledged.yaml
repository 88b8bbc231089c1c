# A job that cannot start yet is promised, and a later job that would be in its way is kept out.
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: running, gpus: 4, duration: 2h, time_limit: 2h}
  - {name: due, gpus: 8, submit: 1m, duration: 1h, estimate: 1h, deadline: 4h}
  - {name: open-ended, submit: 10m, duration: 10h}
  - {name: brief, submit: 10m, duration: 1h, time_limit: 1h}
expect:
  - {job: due, promise: 1m, start: 2h}
  - {job: brief, start: 10m}
  - {job: open-ended, start: 3h}
