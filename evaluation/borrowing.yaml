requirement:
  level: must
  need: A team can use the quota that another leaves idle.
nodes: [{name: n, count: 2, gpus: 8, model: H100}]
queues: [{name: lender, quota: 8}, {name: borrower, quota: 8}]
jobs:
  - {name: own, queue: borrower, gpus: 8}
  - {name: loan, queue: borrower, gpus: 8, preemptible: true, submit: 10m}
expect:
  - {job: loan, start: 10m}
