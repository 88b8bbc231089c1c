# Fractions and sizes mix on one GPU with no rounding, and no fraction spans two GPUs.
nodes:
  - {name: one, gpus: 1, model: L40S}  # 46,068 MiB
  - {name: two, gpus: 2, model: T4}
jobs:
  - {name: tenth, gpus: 0.1, models: L40S}
  - {name: fifth, gpus: 0.2, models: L40S}
  - {name: another-fifth, gpus: 0.2, models: L40S}
  - {name: half-by-size, gpu_memory: 23034Mi}
  - {name: one-mib-more, gpu_memory: 1Mi, models: L40S}
  - {name: a, gpus: 0.6, models: T4}
  - {name: b, gpus: 0.6, models: T4}
  - {name: c, gpus: 0.6, models: T4}
expect:
  - {job: half-by-size, start: 0, node: one}
  - {job: one-mib-more, state: waiting}
  - {job: b, start: 0}
  - {job: c, state: waiting}
