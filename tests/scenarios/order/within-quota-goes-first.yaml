# The owner passes an older job whose queue has more weight and no history.
defaults: {gpus: 2, duration: 10m}
queues: [{name: owner, quota: 2}, {name: other, weight: 10}]
nodes: [{name: n, gpus: 2}]
jobs:
  - {name: running, queue: owner}
  - {name: older, queue: other, preemptible: true, submit: 1m}
  - {name: newer, queue: owner, submit: 2m}
expect:
  - {job: newer, start: 10m}
  - {job: older, start: 20m}
