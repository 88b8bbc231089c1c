# The queue's default stands over the general one, and a job above its `max` is rejected.
defaults: {time_limit: 10h}
queues: [{name: short, defaults: {time_limit: 1h}, max: {time_limit: 2h, gpus: 2}}]
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: plain, queue: short}
  - {name: too-long, queue: short, time_limit: 3h}
  - {name: too-wide, queue: short, gpus: 4}
expect:
  - {job: plain, start: 0, end: 1h}
  - {job: too-long, end: 0, state: failed}
  - {job: too-wide, end: 0, state: failed}
