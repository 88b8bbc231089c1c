# The job that does not fit keeps no GPU idle, and is not delayed by the one that passes it.
defaults: {preemptible: true}
nodes: [{name: n, gpus: 7}]
jobs:
  - {name: running, gpus: 4, duration: 5h}
  - {name: waiting, gpus: 4}
  - {name: small, submit: 2h}
expect:
  - {job: small, start: 2h, evictions: 0}
  - {job: waiting, start: 5h}
