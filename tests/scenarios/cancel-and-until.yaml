nodes: [{name: n, gpus: 1}]
jobs:
  - {name: endless}
  - {name: withdrawn}
  - {name: next, startup: 2h}
  - {name: too-late, submit: 3h}
events:
  - {at: 30m, cancel: withdrawn}
  - {at: 1h, cancel: endless}
  - {at: 90m, cancel: endless}
until: 2h
expect:
  - {job: withdrawn, start: never, state: cancelled}
  - {job: endless, end: 1h}
  - {job: next, start: 1h, state: starting}
  - {job: too-late, start: never}
