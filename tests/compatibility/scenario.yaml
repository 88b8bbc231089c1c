# Every key that is for scenarios alone, and every event. Nothing is ever removed from this file.
begins: 2027-03-01 08:00 Europe/Berlin
until: 2d
prices: {H100: 2}
policy: {hold_after: 10m}
queues: [{name: a, quota: 8}, {name: b, quota: 4}]
nodes:
  - {name: n, count: 2, gpus: 4, model: H100, gpu_memory: 80G, cpus: 64, memory: 512G, disk: 1T,
     nvlink: 2, numa: [[0, 1], [2, 3]], labels: {rack: a}}
  - {name: cut, gpus: 1, model: A100, mig: true}
  - {name: desk, gpus: 1, model: L40S, owner: design, available: [Mon-Fri 19:00-07:00],
     timezone: Europe/Berlin}
power: [{name: rack, selector: {rack: a}, budget: 10kW}]
jobs:
  - {name: borrower, user: ada, queue: b, gpus: 4, replicas: 2, preemptible: true, duration: 2h,
     checkpoint: signal, startup: 10s, stop_time: 5s, draw: 300W}
  - {name: owner, queue: a, gpus: 4, submit: 30m, duration: 1h}
  - {name: sized, queue: a, speeds: {1g: 0.4, 7g: 1}, models: [A100], estimate: 1h, deadline: 3h,
     duration: 5h, preemptible: true}
  - {name: slice, queue: a, mig: 1g, submit: 10m, duration: 10m}
  - {name: service, queue: a, gpus: 0.5, models: [H100], sleep_after: 5m,
     requests: [{at: 4h, duration: 10}]}
  - {name: huge, queue: a, gpus: 64}
  - {name: endless, queue: a, models: [H100], submit: 5h}
events:
  - {at: 6h, drain: n-1}
  - {at: 7h, fail: "n-0:0"}
  - {at: 8h, resume: n-0}
  - {at: 9h, throttle: "n-0:1"}
  - {at: 10h, unthrottle: "n-0:1"}
  - {at: 11h, meter: rack, draw: 2kW}
  - {at: 12h, withdraw: desk, grace: 1m}
  - {at: 13h, cancel: endless}
expect:
  - {job: owner, start: 1805s, last_start: 1805s, finish: 5405s, end: 5405s, state: succeeded,
     node: n-0, evictions: 0, replicas: 1}
  - {job: sized, size: 7g, resizes: 0, promise: 0}
