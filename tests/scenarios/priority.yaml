# Priority orders a user's own jobs, then age does. It stops nothing that runs.
nodes: [{name: n, gpus: 1}]
defaults: {duration: 1h}
jobs:
  - {name: running, priority: -5}
  - {name: old, submit: 1m}
  - {name: new, submit: 2m}
  - {name: urgent, submit: 3m, priority: 1}
expect:
  - {job: running, finish: 1h}
  - {job: urgent, start: 1h}
  - {job: old, start: 2h}
  - {job: new, start: 3h}
