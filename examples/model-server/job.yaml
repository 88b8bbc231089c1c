# From this folder: allot submit job.yaml
#   curl -N localhost:8000/v1/chat/completions \
#     --json '{"messages": [{"role": "user", "content": "idle"}], "stream": true}'
name: model-server
command: [python3, model.py, serve]
gpus: 0.25
disk: 100M
port: 8000
sleep_after: 5m
replicas: 4
concurrency: 2
prepare: python3 model.py fetch
ready: http://127.0.0.1:$ALLOT_PORT/health
verify: python3 model.py verify
live: http://127.0.0.1:$ALLOT_PORT/health
ready_timeout: 2m
restart: always
