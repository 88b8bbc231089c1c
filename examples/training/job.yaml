# From this folder: allot submit job.yaml
name: training
command: [python3, train.py, --steps, "600"]
preemptible: true
checkpoint: signal
stop_grace: 1m
retries: 2
# To let allot choose its size, add one of these, or give it as a flag:
#   speeds: {1: 0.25, 2: 0.5, 4: 1}
#   speeds: {1g: 0.14, 3g: 0.43, 7g: 1}
