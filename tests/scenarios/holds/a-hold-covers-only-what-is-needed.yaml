# The holder lacks only CPUs. It holds the 4 GPUs that it needs, and not the node.
policy: {hold_after: 0}
nodes: [{name: n, gpus: 8, cpus: 16}]
jobs:
  - {name: blocker, gpus: 2, cpus: 12, duration: 1h}
  - {name: holder, gpus: 4, cpus: 16, submit: 1m, duration: 1h}
  - {name: beside, gpus: 2, submit: 2m}
  - {name: wants-held-gpus, gpus: 3, submit: 3m}
  - {name: wants-held-cpus, gpus: 0, cpus: 1, submit: 3m}
expect:
  - {job: beside, start: 2m}
  - {job: holder, start: 1h}
  - {job: wants-held-gpus, start: 2h}
  - {job: wants-held-cpus, start: 2h}
