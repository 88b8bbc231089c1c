nodes: [{name: n, gpus: 2}, {name: w, gpus: 2, available: "00:00-02:00"}]
jobs: [{name: sweep, replicas: 4, min_replicas: 1, preemptible: true, stop_grace: 1h, duration: 3h}]
expect: [{job: sweep, evictions: 0, resizes: 1, replicas: 2, finish: 5h}]
