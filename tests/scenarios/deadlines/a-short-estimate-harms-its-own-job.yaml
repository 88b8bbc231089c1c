# The job that runs past its estimate is evicted for the one that was promised its place.
defaults: {preemptible: true, checkpoint: signal}
nodes: [{name: n, gpus: 1}]
jobs:
  - {name: wrong, duration: 5h, estimate: 1h, deadline: 90m}
  - {name: right, submit: 1m, duration: 1h, estimate: 1h, deadline: 179m}
expect:
  - {job: right, promise: 1m, finish: 2h59m}
  - {job: wrong, promise: 0, evictions: 1, finish: 6h}
