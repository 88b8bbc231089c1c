# Priority comes first, then the user with the least in use, and only then age.
defaults: {queue: q, duration: 10m}
queues: [{name: q}]
nodes: [{name: n, gpus: 2}]
jobs:
  - {name: ann-long, user: ann, duration: 3h}
  - {name: ann-short, user: ann}
  - {name: ann-next, user: ann, submit: 1m}
  - {name: bob, user: bob, submit: 2m}
  - {name: ann-urgent, user: ann, submit: 3m, priority: 1}
expect:
  - {job: ann-urgent, start: 10m}
  - {job: bob, start: 20m}
  - {job: ann-next, start: 30m}
