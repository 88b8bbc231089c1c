requirement:
  level: must
  need: A job that waits at its team's limit is told so, with an amount and who holds it.
  told:
    - {job: next, what: the cause, any: [limit, quota, capability, AssocGrpGRES]}
    - {job: next, what: an amount, any: [21, 16, 2 more]}
    - {job: next, what: the holder, any: [marathon]}
nodes: [{name: n, count: 3, gpus: 8, model: H100}]
queues: [{name: team, limit: 21}]
jobs:
  - {name: marathon, queue: team, gpus: 8, replicas: 2}
  - {name: next, queue: team, gpus: 7, submit: 10m}
