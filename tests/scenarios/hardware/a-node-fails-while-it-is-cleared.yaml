# The job that was promised the failed node takes the other one.
defaults: {preemptible: true}
nodes: [{name: l, gpus: 1, labels: {side: l}}, {name: r, gpus: 1, labels: {side: r}}]
jobs:
  - {name: slow, selector: {side: l}, priority: -1, stop_time: 10m}
  - {name: other, selector: {side: r}}
  - {name: high, priority: 1, submit: 1m}
events: [{at: 2m, fail: l}]
expect:
  - {job: high, start: 2m, node: r}
  - {job: other, evictions: 1}
