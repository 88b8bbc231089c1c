# slow is killed before it has saved, and loses its hour.
defaults: {checkpoint: signal}
nodes: [{name: w, gpus: 3, owner: design}]
jobs:
  - {name: quick, stop_time: 10s, duration: 2h}
  - {name: slow, stop_time: 10m, duration: 2h}
  - {name: service, sleep_after: 1d, stop_time: 10m, requests: [{at: 0, duration: 1m}]}
events: [{at: 1h, withdraw: w, grace: 1m}, {at: 3h, resume: w}]
until: 6h
expect:
  - {job: quick, evictions: 1, last_start: 3h, finish: 4h}
  - {job: slow, evictions: 1, last_start: 3h, finish: 5h}
  - {job: service, evictions: 1}
