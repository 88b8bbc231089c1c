nodes: [{name: w, gpus: 1, available: "00:00-02:00"}]
jobs: [{name: cpu, gpus: 0, submit: 90m, time_limit: 1h, duration: 10m}]
expect: [{job: cpu, start: 1d}]
