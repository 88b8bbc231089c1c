# Both shares are 2. a's job stays within that, and passes b's in spite of a's history.
defaults: {duration: 10m}
nodes: [{name: n, gpus: 4}]
jobs:
  - {name: running, user: a, gpus: 4}
  - {name: over-share, user: b, gpus: 4, submit: 1m}
  - {name: within-share, user: a, gpus: 2, submit: 2m}
expect:
  - {job: within-share, start: 10m}
  - {job: over-share, start: 20m}
