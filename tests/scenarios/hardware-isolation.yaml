# A share with hardware isolation has a GPU to itself.
nodes: [{name: n, gpus: 1, model: H100}]
jobs:
  - {name: neighbour, gpus: 0.25, duration: 1h}
  - {name: private, gpu_memory: 10G, isolation: hardware, duration: 1h}
  - {name: latecomer, gpus: 0.25, submit: 90m}
expect:
  - {job: private, start: 1h}
  - {job: latecomer, start: 2h}
