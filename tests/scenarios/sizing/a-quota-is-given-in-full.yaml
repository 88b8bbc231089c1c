# The owner's job has its whole GPU, though two more jobs of the borrower would do more with it.
queues: [{name: owner, quota: 1}, {name: borrower}]
defaults: {preemptible: true, checkpoint: signal, queue: borrower, speeds: {3g: 0.9, 7g: 1}}
nodes: [{name: n, gpus: 2, model: H100, mig: true}]
jobs:
  - {name: a}
  - {name: b}
  - {name: own, queue: owner, submit: 1h}
expect:
  - {job: own, start: 1h, size: 7g}
  - {job: a, size: 3g, evictions: 0}
  - {job: b, size: 3g, evictions: 0}
