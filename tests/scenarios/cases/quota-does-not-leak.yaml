# However a job ends, its queue has the quota back and the job does not run again.
queues: [{name: a, quota: 2}, {name: b, quota: 6}]
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: succeeds, queue: a, duration: 10m}
  - {name: overruns, queue: a, time_limit: 20m}
  - {name: next, queue: a, gpus: 2}
expect:
  - {job: succeeds, last_start: 0, state: succeeded}
  - {job: overruns, last_start: 0, state: cancelled}
  - {job: next, start: 20m}
