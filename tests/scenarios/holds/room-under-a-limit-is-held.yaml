# GPUs are plentiful. Of its queue's jobs only a higher priority may take what `large` waits for.
defaults: {queue: q}
queues: [{name: q, limit: 4}, {name: other}]
nodes: [{name: n, count: 2, gpus: 8}]
jobs:
  - {name: blocker, gpus: 2, duration: 3h}
  - {name: large, gpus: 4, duration: 1h}
  - {name: equal, preemptible: true, submit: 90m}
  - {name: higher, priority: 1, submit: 90m, duration: 10m}
  - {name: elsewhere, queue: other, gpus: 8, submit: 90m}
expect:
  - {job: higher, start: 90m}
  - {job: elsewhere, start: 90m}
  - {job: large, start: 3h}
  - {job: equal, start: 4h}
