# a's idle H100s do not cover its use of b's L40Ss, nor let its firm job have one.
queues: [{name: a, quota: {H100: 4}}, {name: b, quota: {L40S: 2}}]
nodes: [{name: h, gpus: 4, model: H100}, {name: l, gpus: 2, model: L40S}]
jobs:
  - {name: firm, queue: a, models: [L40S]}
  - {name: borrower, queue: a, gpus: 2, models: [L40S], preemptible: true}
  - {name: owner, queue: b, submit: 1m, models: [L40S]}
until: 30m
expect:
  - {job: firm, end: 0, state: failed}
  - {job: borrower, start: 0, evictions: 1}
  - {job: owner, start: 1m}
