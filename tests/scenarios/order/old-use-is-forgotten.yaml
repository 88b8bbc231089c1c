# a's five hours are nine half-lives ago, and count for less than b's last half hour.
policy: {half_life: 10m}
nodes: [{name: n, gpus: 1}]
jobs:
  - {name: a1, user: a, duration: 5h}
  - {name: b1, user: b, submit: 6h, duration: 30m}
  - {name: b2, user: b, submit: 6h, duration: 10m}
  - {name: a2, user: a, submit: 6h10m, duration: 10m}
expect:
  - {job: a2, start: 6h30m}
  - {job: b2, start: 6h40m}
