# It holds l from 1h to 3h, and then r for twice as long.
policy: {hold_limit: 2h}
nodes: [{name: l, gpus: 8, labels: {side: l}}, {name: r, gpus: 8, labels: {side: r}}]
jobs:
  - {name: on-l, selector: {side: l}}
  - {name: on-r, gpus: 2, selector: {side: r}}
  - {name: large, gpus: 8, submit: 0}
  - {name: tries-l, selector: {side: l}, submit: 90m}
  - {name: tries-r, selector: {side: r}, submit: 4h}
until: 1d
expect:
  - {job: tries-l, start: 3h}
  - {job: tries-r, start: 7h}
