requirement:
  level: should
  need: A team that comes late gets its equal part at once, from work that may be interrupted.
  gpus: {early: 4, late: 4}
nodes: [{name: n, count: 1, gpus: 8, model: H100}]
queues: [{name: early}, {name: late}]
jobs:
  - {name: early-1, queue: early, gpus: 2, preemptible: true}
  - {name: early-2, queue: early, gpus: 2, preemptible: true}
  - {name: early-3, queue: early, gpus: 2, preemptible: true}
  - {name: early-4, queue: early, gpus: 2, preemptible: true}
  - {name: late-1, queue: late, gpus: 2, preemptible: true, submit: 10m}
  - {name: late-2, queue: late, gpus: 2, preemptible: true, submit: 10m}
  - {name: late-3, queue: late, gpus: 2, preemptible: true, submit: 10m}
  - {name: late-4, queue: late, gpus: 2, preemptible: true, submit: 10m}
