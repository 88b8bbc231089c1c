# An afternoon in a small lab. Replay it with: allot sim examples/lab.yaml
nodes:
  - {name: big, count: 2, gpus: 8, model: H100, cpus: 96, memory: 1Ti}
  - {name: small, gpus: 2, model: L40S, cpus: 16, memory: 128G}

jobs:
  # A gang: both replicas start together, on GPUs of one model.
  - {name: pretrain, user: vision, gpus: 8, replicas: 2, duration: 2h, startup: 5m}

  # Three notebooks share one GPU, by fraction and by memory.
  - {name: notebook-1, user: speech, gpus: 0.25, submit: 10m, time_limit: 4h}
  - {name: notebook-2, user: speech, gpus: 0.25, submit: 15m, time_limit: 4h}
  - {name: notebook-3, user: robotics, gpu_memory: 16G, submit: 20m, duration: 1h}

  # These need large GPUs, so they wait for the gang. The last gives up.
  - {name: finetune, user: speech, gpus: 4, min_gpu_memory: 80G, submit: 30m, duration: 1h}
  - {name: evaluate, user: robotics, gpus: 2, models: [H100], submit: 40m, duration: 20m}
  - {name: impatient, user: robotics, gpus: 8, submit: 45m, duration: 1h, max_wait: 30m}

expect:
  - {job: pretrain, start: 0, finish: 2h5m}
  - {job: notebook-3, start: 20m, node: small}
  - {job: notebook-1, end: 4h10m, state: cancelled}
  - {job: finetune, start: 2h5m}
  - {job: impatient, start: never, end: 1h15m, state: failed}
