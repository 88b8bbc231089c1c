# It loses its work with its node, and is on time on the other.
nodes: [{name: n, count: 2, gpus: 1}]
jobs:
  - {name: due, duration: 1h, estimate: 1h, deadline: 2h}
events: [{at: 30m, fail: n-0}]
expect:
  - {job: due, promise: 0, node: n-1, finish: 90m}
