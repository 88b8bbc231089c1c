# `middle` outranks `low`, but having been evicted it must wait for some job to arrive or end.
defaults: {preemptible: true}
nodes: [{name: l, gpus: 1, labels: {side: l}}, {name: r, gpus: 1, labels: {side: r}}]
jobs:
  - {name: low, selector: {side: r}}
  - {name: middle, priority: 1, submit: 1m}
  - {name: high, priority: 2, selector: {side: l}, submit: 2m}
  - {name: news, gpus: 0, submit: 10m}
expect:
  - {job: middle, start: 1m, evictions: 1, last_start: 10m}
  - {job: low, evictions: 1}
