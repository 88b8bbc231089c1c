requirement:
  level: must
  need: A team gets its lent quota back at once, and the borrower keeps its own.
  controls: [own, loan]
nodes: [{name: n, count: 2, gpus: 8, model: H100}]
queues: [{name: lender, quota: 8}, {name: borrower, quota: 8}]
jobs:
  - {name: own, queue: borrower, gpus: 8}
  - {name: loan, queue: borrower, gpus: 8, preemptible: true, submit: 10m}
  - {name: back, queue: lender, gpus: 8, submit: 20m}
expect:
  - {job: back, start: 20m}
  - {job: loan, start: 10m}
  - {job: own, evictions: 0}
