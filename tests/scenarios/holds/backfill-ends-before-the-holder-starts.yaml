# The holder can start at 5h, when the blocker's time limit ends.
policy: {hold_after: 0}
nodes: [{name: n, gpus: 4}]
jobs:
  - {name: blocker, time_limit: 5h}
  - {name: holder, gpus: 4, submit: 1m, duration: 1h}
  - {name: in-time, time_limit: 4h, submit: 10m}
  - {name: too-long, time_limit: 5h, submit: 10m}
  - {name: short-but-late, time_limit: 30m, submit: 4h40m}
expect:
  - {job: in-time, start: 10m}
  - {job: holder, start: 5h}
  - {job: too-long, start: 6h}
  - {job: short-but-late, start: 6h}
