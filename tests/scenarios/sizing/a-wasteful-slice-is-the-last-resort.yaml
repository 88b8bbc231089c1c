# A 1g does little for these jobs. One waits for its 3g while a job that is good on a 1g has that,
# and takes the 1g when nobody else wants it.
defaults: {preemptible: true, checkpoint: signal}
nodes: [{name: n, gpus: 1, model: H100, mig: true}]
jobs:
  - {name: firm, mig: 2g, replicas: 3, preemptible: false}
  - {name: choosy, speeds: {1g: 0.1, 3g: 0.6, 7g: 1}}
  - {name: thrifty, speeds: {1g: 0.5, 7g: 1}, duration: 30m}
expect:
  - {job: thrifty, start: 0, finish: 1h}
  - {job: choosy, start: 1h, size: 1g}
