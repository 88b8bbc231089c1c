# Without its hold, `held` would have to give b its half.
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: base, user: a, gpus: 4}
  - {name: blocker, user: a, gpus: 2, duration: 2h}
  - {name: held, user: a, gpus: 4, preemptible: true, duration: 3h}
  - {name: newcomer, user: b, gpus: 4, submit: 3h}
expect:
  - {job: held, start: 2h, evictions: 0}
  - {job: newcomer, start: 5h}
