# r has more to clear, but its time limit comes first.
policy: {hold_after: 0}
nodes: [{name: l, gpus: 8, labels: {side: l}}, {name: r, gpus: 8, labels: {side: r}}]
jobs:
  - {name: on-l, gpus: 2, selector: {side: l}, time_limit: 5h}
  - {name: on-r, gpus: 6, selector: {side: r}, time_limit: 2h}
  - {name: large, gpus: 8, submit: 1m, duration: 1h}
  - {name: tries-l, selector: {side: l}, submit: 2m}
  - {name: tries-r, selector: {side: r}, submit: 2m}
expect:
  - {job: tries-l, start: 2m}
  - {job: large, start: 2h, node: r}
  - {job: tries-r, start: 3h}
