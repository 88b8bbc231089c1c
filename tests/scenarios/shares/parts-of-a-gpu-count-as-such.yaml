# 20G of 80G is a quarter of a GPU. A 3g slice is three sevenths, though it has half the memory.
queues: [{name: shares, limit: 0.5}, {name: slices, limit: 1}]
nodes:
  - {name: x, gpus: 1, model: X, gpu_memory: 80G}
  - {name: h, gpus: 2, model: H100, mig: true}
jobs:
  - {name: quarter, queue: shares, gpu_memory: 20G, models: [X]}
  - {name: half, queue: shares, gpu_memory: 20G, models: [X]}
  - {name: over-half, queue: shares, gpu_memory: 1G, models: [X]}
  - {name: six-sevenths, queue: slices, mig: 3g, replicas: 2}
  - {name: whole, queue: slices, mig: 1g}
  - {name: over-whole, queue: slices, mig: 1g}
expect:
  - {job: half, start: 0}
  - {job: over-half, state: waiting}
  - {job: whole, start: 0}
  - {job: over-whole, state: waiting}
