requirement:
  level: should
  need: A job that waits for room is told what is short, and who holds it.
  told:
    - {job: next, what: the cause, any: [gpu, gpus, resource, resources, claims]}
    - {job: next, what: the holder, any: [marathon]}
nodes: [{name: n, count: 1, gpus: 8, model: H100}]
jobs:
  - {name: marathon, gpus: 5}
  - {name: next, gpus: 7, submit: 10m}
