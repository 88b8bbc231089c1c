# Eight GPUs could be freed, but not on one node.
defaults: {gpus: 4}
nodes: [{name: l, gpus: 8, labels: {side: l}}, {name: r, gpus: 8, labels: {side: r}}]
jobs:
  - {name: firm-l, selector: {side: l}}
  - {name: firm-r, selector: {side: r}, duration: 30m}
  - {name: low-l, selector: {side: l}, preemptible: true, priority: -1}
  - {name: low-r, selector: {side: r}, preemptible: true}
  - {name: high, gpus: 8, priority: 1, submit: 1m}
expect:
  - {job: high, start: 30m, node: r}
  - {job: low-l, evictions: 0}
  - {job: low-r, evictions: 1}
