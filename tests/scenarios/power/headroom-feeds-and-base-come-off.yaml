# One feed of two carries 5 kW. Less 10% and the node's own 1 kW, that is five GPUs.
nodes: [{name: n, gpus: 8, model: H100, base_power: 1kW}]
power: [{budget: 10kW, feeds: 2, headroom: 10%}]
jobs: [{name: six, gpus: 6}, {name: five, gpus: 5}]
expect: [{job: six, state: failed}, {job: five, start: 0}]
