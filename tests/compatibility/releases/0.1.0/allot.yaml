{prices: {H100: 2}, queues: [{name: vision, quota: 2}], defaults: {queue: vision}}
