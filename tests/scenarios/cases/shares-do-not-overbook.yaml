# 23 shares of 2,000 MiB fit in 46,068 MiB.
defaults: {preemptible: true, gpu_memory: 2000Mi}
nodes: [{name: n, gpus: 1, gpu_memory: 46068Mi}]
jobs: [{}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}]
expect:
  - {job: job-1, state: running}
  - {job: job-23, state: running}
  - {job: job-24, state: waiting}
