# The node is down to 6 GPUs in service while a job still has all 8.
defaults: {preemptible: true}
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: running, gpus: 8, duration: 30m}
  - {name: six, gpus: 6, submit: 2m}
events: [{at: 1m, drain: "n:6"}, {at: 1m, drain: "n:7"}]
expect:
  - {job: running, finish: 30m}
  - {job: six, start: 30m}
