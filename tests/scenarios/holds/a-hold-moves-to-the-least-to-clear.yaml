# No end is known. l has 2 GPUs to clear, and r has 6 at first and 1 after an hour.
policy: {hold_after: 0}
nodes: [{name: l, gpus: 8, labels: {side: l}}, {name: r, gpus: 8, labels: {side: r}}]
jobs:
  - {name: on-l, gpus: 2, selector: {side: l}}
  - {name: on-r, gpus: 5, selector: {side: r}, duration: 1h}
  - {name: last-on-r, selector: {side: r}, duration: 2h}
  - {name: large, gpus: 8, submit: 1m, duration: 1h}
  - {name: tries-l, selector: {side: l}, submit: 2m}
  - {name: tries-r-early, selector: {side: r}, submit: 2m, duration: 10m}
  - {name: tries-r-late, selector: {side: r}, submit: 70m}
expect:
  - {job: tries-r-early, start: 2m}
  - {job: tries-l, start: 1h}
  - {job: large, start: 2h, node: r}
  - {job: tries-r-late, start: 3h}
