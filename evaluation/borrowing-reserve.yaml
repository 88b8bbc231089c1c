requirement:
  level: may
  need: A team can lend part of its idle quota, and keep the rest free.
  gpus: {borrower: 12}
nodes: [{name: n, count: 2, gpus: 8, model: H100}]
queues: [{name: lender, quota: 8, lend: 4}, {name: borrower, quota: 8}]
jobs:
  - {name: own, queue: borrower, gpus: 8}
  - {name: loan-1, queue: borrower, gpus: 4, preemptible: true, submit: 10m}
  - {name: loan-2, queue: borrower, gpus: 4, preemptible: true, submit: 10m}
