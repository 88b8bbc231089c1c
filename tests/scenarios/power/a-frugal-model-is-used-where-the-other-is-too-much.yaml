nodes: [{name: h, gpus: 4, model: H100}, {name: l, gpus: 4, model: L40S}]
power: [{budget: 1500W}]
jobs: [{name: a, replicas: 4, prefer_models: [H100]}]
expect: [{job: a, start: 0, node: l}]
