# Once the blocker has gone only `passes` is in the way, and nobody else may follow it.
policy: {hold_after: 0}
nodes: [{name: n, gpus: 4}]
jobs:
  - {name: blocker, duration: 30m}
  - {name: holder, gpus: 4, submit: 1m, duration: 1h}
  - {name: passes, time_limit: 1h, submit: 10m}
  - {name: too-long, time_limit: 61m, submit: 10m}
  - {name: too-late, time_limit: 1h, submit: 40m}
expect:
  - {job: passes, start: 10m}
  - {job: holder, start: 70m}
  - {job: too-long, start: 130m}
  - {job: too-late, start: 130m}
