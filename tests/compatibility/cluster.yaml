# The keys of a configuration that are for Kubernetes alone. Nothing is ever removed from this file.
policy: {volume_timeout: 10m}
queues:
  - {name: serving, namespaces: [prod]}
telemetry:
  dcgm: {url: "http://{ip}:9400/metrics", namespace: gpu-operator, selector: {app: dcgm},
         timeout: 5s, recheck: 1m, xids: {31: fault}}
