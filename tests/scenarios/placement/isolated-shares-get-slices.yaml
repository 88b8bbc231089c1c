# Where a GPU can be cut, hardware isolation does not take all of it.
defaults: {isolation: hardware, gpu_memory: 30G}
nodes: [{name: n, gpus: 1, model: H100, mig: true}]
jobs: [{name: first}, {name: second}, {name: third}]
expect:
  - {job: second, start: 0}
  - {job: third, state: waiting}
