# On one GPU nobody is using anything when it comes free, so recent use decides.
policy: {hold_after: 1d}
nodes: [{name: n, gpus: 1}]
jobs:
  - {name: a1, user: a, duration: 3h}
  - {name: a2, user: a, duration: 1h}
  - {name: b1, user: b, duration: 1h, submit: 1m}
  - {name: b2, user: b, duration: 1h, submit: 1m}
expect:
  - {job: b1, start: 3h}
  - {job: b2, start: 4h}
  - {job: a2, start: 5h}
