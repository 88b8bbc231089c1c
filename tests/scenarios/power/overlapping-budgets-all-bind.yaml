defaults: {gpus: 2, duration: 1h}
nodes: [{name: n, count: 2, gpus: 8, model: H100}]
power:
  - {nodes: [n-0], budget: 1400W}
  - {name: row, budget: 4200W}
jobs: [{name: a}, {name: b}, {name: c}, {name: d}]
expect: [{job: c, start: 0}, {job: d, start: 1h}]
