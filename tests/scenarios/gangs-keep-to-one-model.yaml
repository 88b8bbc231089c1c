nodes:
  - {name: h, gpus: 2, model: H100}
  - {name: a, gpus: 2, model: A100}
jobs:
  - {name: would-mix-models, gpus: 2, replicas: 2}
  - {name: would-share-a-gpu, gpus: 0.1, replicas: 3}
  - {name: on-two-gpus, gpus: 0.1, replicas: 2}
expect:
  - {job: would-mix-models, state: failed}
  - {job: would-share-a-gpu, state: failed}
  - {job: on-two-gpus, start: 0}
