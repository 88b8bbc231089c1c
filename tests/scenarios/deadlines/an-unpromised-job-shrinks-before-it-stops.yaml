# Its floor is no reason to stop it whole when the owner wants half back.
queues: [{name: a, quota: 4}, {name: b, quota: 4}]
defaults: {preemptible: true, checkpoint: signal}
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: due, queue: a, speeds: {4: 0.5, 8: 1}, duration: 10h, estimate: 10h, deadline: 610m}
  - {name: owner, queue: b, gpus: 4, submit: 10m, duration: 1h}
expect:
  - {job: owner, start: 10m}
  - {job: due, promise: never, evictions: 0, resizes: 2}
