# The first holds l. Its equal may not hold r, so a small job passes there; a larger job may.
policy: {hold_after: 0}
nodes: [{name: l, gpus: 4, labels: {side: l}}, {name: r, gpus: 8, labels: {side: r}}]
jobs:
  - {name: on-l, gpus: 1, selector: {side: l}}
  - {name: on-r, gpus: 6, selector: {side: r}}
  - {name: first, gpus: 4, submit: 1m}
  - {name: equal, gpus: 4, submit: 2m}
  - {name: passes, submit: 3m, duration: 1m}
  - {name: larger, gpus: 8, submit: 10m}
  - {name: kept-out, submit: 11m}
until: 1h
expect:
  - {job: passes, start: 3m, node: r}
  - {job: kept-out, start: never}
