# A job waits for drained and failed nodes. One that would not fit even with them is rejected.
nodes: [{name: n, count: 3, gpus: 8}]
jobs:
  - {name: needs-all, gpus: 8, replicas: 3, submit: 1m}
  - {name: needs-more, gpus: 8, replicas: 4, submit: 1m}
events: [{at: 0, drain: n-1}, {at: 0, fail: n-2}, {at: 2h, resume: n-1}, {at: 3h, resume: n-2}]
expect:
  - {job: needs-all, start: 3h}
  - {job: needs-more, end: 1m, state: failed}
