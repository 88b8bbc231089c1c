defaults: {gpus: 4, duration: 1h}
nodes: [{name: n, gpus: 8, model: H100}]
power: [{name: rack, budget: 4kW}]
jobs: [{name: a}, {name: b}, {name: c, submit: 3h}]
events:
  - {at: 10m, meter: rack, draw: 1kW}
  - {at: 2h, meter: rack, draw: 2kW}
  - {at: 4h, meter: rack, draw: none}
expect: [{job: b, start: 10m}, {job: c, start: 4h}]
