# A preemptible job is let onto held GPUs, where `min_runtime` does not protect it.
policy: {min_runtime: 10h}
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: blocker, gpus: 4, duration: 3h}
  - {name: holder, gpus: 8, duration: 1h}
  - {name: guest, gpus: 4, preemptible: true, submit: 90m}
expect:
  - {job: guest, start: 90m, evictions: 1, last_start: 4h}
  - {job: holder, start: 3h}
