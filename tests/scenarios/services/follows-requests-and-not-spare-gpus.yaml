nodes: [{name: n, gpus: 8}]
jobs:
  - {name: quiet, replicas: 4, sleep_after: 1h, startup: 30, requests: [{at: 0, duration: 10}]}
  - name: busy
    replicas: 2
    sleep_after: 1h
    startup: 30
    requests: [{at: 0, duration: 60}, {at: 0, duration: 60}, {at: 0, duration: 60}]
until: 10m
expect:
  - {job: quiet, replicas: 1}
  - {job: busy, replicas: 2}
