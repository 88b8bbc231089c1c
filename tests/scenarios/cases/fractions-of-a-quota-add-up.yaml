# In floating point, 0.1 + 0.2 is more than 0.3.
queues: [{name: a, quota: 0.3}, {name: b, quota: 7.7}]
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: tenth, queue: a, gpus: 0.1}
  - {name: fifth, queue: a, gpus: 0.2, submit: 1m}
  - {name: one-more, queue: a, gpus: 0.001, submit: 2m}
expect:
  - {job: fifth, start: 1m}
  - {job: one-more, start: never, state: waiting}
