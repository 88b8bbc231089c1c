defaults: {preemptible: true, duration: 10m}
nodes: [{name: w, gpus: 1, available: "02:00-06:00"}]
jobs: [{name: a}, {name: b, submit: 7h}]
events: [{at: 1h, drain: w}, {at: 3h, resume: w}, {at: 8h, resume: w}]
expect: [{job: a, start: 3h}, {job: b, start: 26h}]
