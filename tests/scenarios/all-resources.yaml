# A job needs all its resources at once, on one node.
nodes:
  - {name: n, gpus: 8, model: H100, cpus: 16, memory: 64G, disk: 100G}
jobs:
  - {name: first, cpus: 10, memory: 40G, disk: 60G, duration: 1h}
  - {name: cpus, cpus: 7}
  - {name: memory, memory: 25G}
  - {name: disk, disk: 41G}
  - {name: exactly-the-rest, cpus: 6, memory: 24G, disk: 40G, duration: 30m}
  - {name: no-gpu, gpus: 0}
expect:
  - {job: exactly-the-rest, start: 0}
  - {job: no-gpu, start: 0}
  - {job: cpus, start: 1h}
  - {job: memory, start: 1h}
  - {job: disk, start: 1h}
