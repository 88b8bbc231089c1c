# The workers fit at once, but take nothing until the driver has its CPUs.
nodes: [{name: gpu, count: 2, gpus: 8, cpus: 8}, {name: cpu, gpus: 0, cpus: 64}]
jobs:
  - {name: blocker, gpus: 0, cpus: 40, duration: 30m}
  - name: gang
    roles: [{name: driver, gpus: 0, cpus: 32}, {name: worker, replicas: 2, gpus: 8, cpus: 8}]
  - {name: passes, gpus: 8, submit: 1m, duration: 10m}
expect:
  - {job: passes, start: 1m}
  - {job: gang, start: 30m, node: cpu, replicas: 3}
