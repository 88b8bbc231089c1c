nodes:
  - {name: a10, gpus: 1, model: NVIDIA A10, labels: {rack: a}}
  - {name: a100, gpus: 2, model: NVIDIA A100-SXM4-40GB, labels: {rack: a}}
  - {name: a100-80, gpus: 1, model: A100, gpu_memory: 80G, labels: {rack: b}}
  - {name: h100, gpus: 1, model: H100, labels: {rack: c}}
jobs:
  - {name: whole-word, models: [a10]}
  - {name: not-a100, models: [A10]}
  - {name: as-sold, min_gpu_memory: 80G, selector: {rack: c}}
  - {name: large, min_gpu_memory: 41G}
  - {name: preferring, prefer_models: [H100, A100]}
  - {name: no-such-model, models: [B200]}
  - {name: no-such-pair, models: [H100], selector: {rack: a}}
expect:
  - {job: whole-word, node: a10}
  - {job: not-a100, state: waiting}
  - {job: as-sold, node: h100}
  - {job: large, node: a100-80}
  - {job: preferring, start: 0, node: a100}
  - {job: no-such-model, state: failed, end: 0}
  - {job: no-such-pair, state: failed}
