# Both save 20 minutes at the eviction. The failure ends a run of 50, which `signal` loses whole.
defaults: {preemptible: true, duration: 2h}
nodes: [{name: n, gpus: 2}]
jobs:
  - {name: signal, checkpoint: signal}
  - {name: periodic, checkpoint: 20m}
  - {name: high, gpus: 2, priority: 1, submit: 20m, duration: 10m}
events: [{at: 80m, fail: n}, {at: 90m, resume: n}]
expect:
  - {job: signal, last_start: 90m, finish: 190m}
  - {job: periodic, last_start: 90m, finish: 150m}
