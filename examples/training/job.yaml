# From this folder: allot submit job.yaml
name: training
command: [python3, train.py, --steps, "600"]
preemptible: true
checkpoint: signal
stop_grace: 1m
retries: 2
