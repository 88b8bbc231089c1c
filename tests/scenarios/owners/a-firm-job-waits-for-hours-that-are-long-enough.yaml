# The replay begins on Monday at 00:00. Friday evening joins the weekend: 53 hours.
nodes: [{name: w, gpus: 3, owner: design, available: ["Mon-Fri 19:00-07:00", "Sat-Sun"]}]
jobs:
  - {name: weekend, time_limit: 40h, duration: 39h}
  - {name: night, time_limit: 11h, duration: 10h}
  - {name: late, submit: 29h, time_limit: 3h, duration: 1h}
  - {name: endless, duration: 1m}
  - {name: too-long, time_limit: 54h, duration: 1m}
expect:
  - {job: night, start: 19h}
  - {job: late, start: 43h}
  - {job: weekend, start: 4d19h, evictions: 0}
  - {job: endless, state: failed}
  - {job: too-long, state: failed}
