# From 03:59:30 on, large would not be gone by 06:00. Its hold then keeps nobody waiting.
policy: {hold_after: 10m}
nodes: [{name: w, gpus: 2, available: "00:00-06:00"}]
jobs:
  - {name: first, time_limit: 5h, duration: 5h}
  - {name: large, gpus: 2, time_limit: 2h, duration: 1h, submit: 1m}
  - {name: small, time_limit: 90m, duration: 1h, submit: 3h45m}
expect:
  - {job: small, start: 3h59m30s1ms}
  - {job: large, start: 1d}
