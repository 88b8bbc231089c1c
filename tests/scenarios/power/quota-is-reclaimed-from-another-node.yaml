# The power is for eight GPUs, so the quotas cover it all and firm jobs may not borrow it.
queues: [{name: vision, quota: 4}, {name: speech, quota: 4}]
nodes:
  - {name: a, gpus: 8, model: H100, labels: {side: a}}
  - {name: b, gpus: 8, model: H100, labels: {side: b}}
power: [{budget: 5600W}]
jobs:
  - {name: own, queue: vision, gpus: 4, selector: {side: a}}
  - {name: firm, queue: vision, gpus: 4}
  - {name: borrowed, queue: vision, gpus: 4, selector: {side: a}, preemptible: true, stop_time: 30}
  - {name: owner, queue: speech, gpus: 4, selector: {side: b}, submit: 1h, duration: 1h}
expect:
  - {job: firm, start: never}
  - {job: owner, start: 1h30s, node: b}
  - {job: borrowed, evictions: 1, last_start: 2h30s}
