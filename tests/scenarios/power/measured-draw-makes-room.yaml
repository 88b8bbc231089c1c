nodes: [{name: n, gpus: 8, model: H100}]
power: [{budget: 4kW}]
jobs:
  - {name: light, gpus: 4, draw: 250W, startup: 1m}
  - {name: heavy, gpus: 4, draw: 650W}
expect: [{job: heavy, start: 6m}]
