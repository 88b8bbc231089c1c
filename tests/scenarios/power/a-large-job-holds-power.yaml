# Node b stays empty, but the small jobs on a would always have some of its power.
policy: {hold_after: 30m}
defaults: {gpus: 2, duration: 1h, selector: {side: a}}
nodes:
  - {name: a, gpus: 8, model: H100, labels: {side: a}}
  - {name: b, gpus: 8, model: H100, labels: {side: b}}
power: [{budget: 5600W}]
jobs:
  - {name: s0}
  - {name: large, gpus: 8, selector: {side: b}, submit: 1m}
  - {name: s1, submit: 20m}
  - {name: s2, submit: 50m}
  - {name: guest, submit: 50m, preemptible: true}
expect:
  - {job: guest, start: 50m, evictions: 1}
  - {job: large, start: 1h20m}
  - {job: s2, start: 2h20m}
