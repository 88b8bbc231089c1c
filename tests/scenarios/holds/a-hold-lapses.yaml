# The hold stands from 1h to 3h. Then nobody holds behind the notebook until it stops, at 7h.
# The next hold stands twice as long.
policy: {hold_limit: 2h}
nodes: [{name: n, gpus: 8}]
jobs:
  - {name: notebook}
  - {name: large, gpus: 8}
  - {name: first, submit: 90m, duration: 10m}
  - {name: also-large, gpus: 8, submit: 4h, max_wait: 150m}
  - {name: second, submit: 6h, duration: 10h}
  - {name: third, submit: 8h, duration: 10m}
events: [{at: 7h, cancel: notebook}]
expect:
  - {job: first, start: 3h}
  - {job: second, start: 6h}
  - {job: third, start: 11h}
  - {job: large, start: 16h}
