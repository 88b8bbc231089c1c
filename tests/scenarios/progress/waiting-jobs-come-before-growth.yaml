# The elastic job outranks `waiting`, and still grows only after it: 20 minutes at half size.
nodes: [{name: n, gpus: 4}]
jobs:
  - {name: other, gpus: 2, duration: 11m}
  - {name: elastic, replicas: 4, min_replicas: 1, priority: 1, submit: 1m, duration: 1h}
  - {name: waiting, gpus: 2, submit: 2m, duration: 10m}
expect:
  - {job: waiting, start: 11m}
  - {job: elastic, replicas: 4, finish: 71m}
