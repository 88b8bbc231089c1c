# 40 minutes at half size do 20 minutes' work. Growing costs 5, and 40 are left.
nodes: [{name: n, gpus: 4}]
jobs:
  - {name: other, gpus: 2, duration: 40m}
  - {name: elastic, replicas: 4, min_replicas: 1, preemptible: true, duration: 1h, restart_cost: 5m}
expect: [{job: elastic, last_start: 0, replicas: 4, finish: 85m}]
