# In New York the night of 6 November 2027 has 13 hours.
begins: 2027-11-06 12:00 America/New_York
nodes: [{name: w, gpus: 1, available: "19:00-07:00", timezone: America/New_York}]
jobs: [{name: a, preemptible: true, checkpoint: signal, stop_grace: 0, duration: 14h}]
expect: [{job: a, start: 7h, evictions: 1, last_start: 32h, finish: 33h}]
