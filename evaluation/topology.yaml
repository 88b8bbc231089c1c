requirement:
  level: should
  need: A job that must stay in one rack waits for a rack, holding nothing, although enough nodes are free.
  whole: [gang]
  controls: [gang]
nodes:
  - {name: a, count: 2, gpus: 8, model: H100, labels: {rack: a}}
  - {name: b, count: 2, gpus: 8, model: H100, labels: {rack: b}}
jobs:
  - {name: in-a, gpus: 8, selector: {rack: a}}
  - {name: in-b, gpus: 8, selector: {rack: b}, duration: 20m}
  - {name: gang, gpus: 8, replicas: 2, within: rack, submit: 10m}
expect:
  - {job: gang, start: 20m}
