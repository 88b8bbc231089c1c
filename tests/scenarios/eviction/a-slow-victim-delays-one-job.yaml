# While one victim takes its time, others are evicted and started. Its GPU goes to nobody else.
defaults: {preemptible: true}
nodes: [{name: a, gpus: 1, model: A100}, {name: h, gpus: 1, model: H100}]
jobs:
  - {name: slow, models: [A100], stop_time: 20m}
  - {name: quick, models: [H100]}
  - {name: delayed, models: [A100], priority: 1, submit: 1m, preemptible: false, duration: 10m}
  - {name: prompt, models: [H100], priority: 1, submit: 2m}
  - {name: latecomer, models: [A100], priority: 1, user: other, submit: 3m, duration: 10m}
expect:
  - {job: prompt, start: 2m}
  - {job: delayed, start: 21m}
  - {job: latecomer, start: 31m}
