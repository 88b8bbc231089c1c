# In Berlin the night of 27 March 2027 has 11 hours, and the next has 12.
begins: 2027-03-27 12:00 Europe/Berlin
nodes: [{name: w, gpus: 2, available: "19:00-07:00", timezone: Europe/Berlin}]
jobs:
  - {name: fits, time_limit: 10h30m, duration: 1h}
  - {name: too-long, time_limit: 11h30m, duration: 1h}
expect:
  - {job: fits, start: 7h}
  - {job: too-long, start: 30h}
