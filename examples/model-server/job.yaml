# From this folder: allot wait --ready "$(allot submit job.yaml)"
name: model-server
command: [python3, model.py, serve, "8000"]
gpus: 0.25
disk: 100M
prepare: python3 model.py fetch
ready: http://localhost:8000/ready
verify: python3 model.py verify 8000
live: tcp:8000
ready_timeout: 2m
restart: always
