requirement:
  level: should
  need: GPUs that come free are divided between the waiting teams by their weights.
  gpus: {light: 2, heavy: 6}
nodes: [{name: n, count: 1, gpus: 8, model: H100}]
queues: [{name: earlier}, {name: light, weight: 1}, {name: heavy, weight: 3}]
jobs:
  - {name: running, queue: earlier, gpus: 8, duration: 30m}
  - {name: light-1, queue: light, gpus: 2, submit: 10m}
  - {name: light-2, queue: light, gpus: 2, submit: 10m}
  - {name: light-3, queue: light, gpus: 2, submit: 10m}
  - {name: light-4, queue: light, gpus: 2, submit: 10m}
  - {name: heavy-1, queue: heavy, gpus: 2, submit: 20m}
  - {name: heavy-2, queue: heavy, gpus: 2, submit: 20m}
  - {name: heavy-3, queue: heavy, gpus: 2, submit: 20m}
  - {name: heavy-4, queue: heavy, gpus: 2, submit: 20m}
