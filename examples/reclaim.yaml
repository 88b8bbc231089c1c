# A team gets its quota back, and a large job is not starved by small ones. Replay it with:
#   allot sim examples/reclaim.yaml --events -
nodes:
  - {name: server, gpus: 8, model: H100}

policy: {hold_after: 30m}

queues:
  - {name: vision, quota: 4}
  - {name: speech, quota: 2}   # two GPUs are under no quota, and so open to all

jobs:
  # Speech is idle, so vision borrows its GPUs.
  - {name: train, queue: vision, gpus: 4, duration: 4h, time_limit: 5h}
  - {name: sweep, queue: vision, gpus: 4, duration: 2h, preemptible: true, checkpoint: signal}

  # Speech takes them back. The sweep saves its work, and goes on afterwards.
  - {name: decode, queue: speech, gpus: 2, submit: 1h, duration: 30m}

  # This needs the whole server, and from 3h30m it holds the GPUs that are free.
  - {name: pretrain, queue: vision, gpus: 8, submit: 3h, duration: 1h, preemptible: true}

  # The first of these is sure to be gone before `train` is, so it may pass. The second must wait.
  - {name: test, queue: vision, gpus: 1, submit: 3h35m, duration: 10m, time_limit: 20m}
  - {name: notebook, queue: vision, gpus: 1, submit: 3h40m, duration: 3h}

expect:
  - {job: decode, start: 1h}
  - {job: sweep, evictions: 1, last_start: 1h30m, finish: 2h30m}
  - {job: test, start: 3h35m}
  - {job: pretrain, start: 4h}
  - {job: notebook, start: 5h}
