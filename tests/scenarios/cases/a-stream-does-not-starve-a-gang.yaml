# A firm one-hour job arrives every two minutes. The gang waits only for those that came before it.
policy: {hold_after: 0}
defaults: {duration: 1h}
nodes: [{name: n, count: 4, gpus: 8}]
jobs: [
  {name: gang, gpus: 8, replicas: 4, submit: 59m},
  {submit: 0m}, {submit: 2m}, {submit: 4m}, {submit: 6m}, {submit: 8m}, {submit: 10m},
  {submit: 12m}, {submit: 14m}, {submit: 16m}, {submit: 18m}, {submit: 20m}, {submit: 22m},
  {submit: 24m}, {submit: 26m}, {submit: 28m}, {submit: 30m}, {submit: 32m}, {submit: 34m},
  {submit: 36m}, {submit: 38m}, {submit: 40m}, {submit: 42m}, {submit: 44m}, {submit: 46m},
  {submit: 48m}, {submit: 50m}, {submit: 52m}, {submit: 54m}, {submit: 56m}, {submit: 58m},
  {submit: 60m}, {submit: 62m}, {submit: 64m}, {submit: 66m}, {submit: 68m}, {submit: 70m},
  {submit: 72m}, {submit: 74m}, {submit: 76m}, {submit: 78m}, {submit: 80m}, {submit: 82m},
  {submit: 84m}, {submit: 86m}, {submit: 88m}, {submit: 90m}, {submit: 92m}, {submit: 94m},
  {submit: 96m}, {submit: 98m}, {submit: 100m}, {submit: 102m}, {submit: 104m}, {submit: 106m},
  {submit: 108m}, {submit: 110m}, {submit: 112m}, {submit: 114m}, {submit: 116m}, {submit: 118m},
  {submit: 120m}, {submit: 122m}, {submit: 124m}, {submit: 126m}, {submit: 128m}, {submit: 130m},
  {submit: 132m}, {submit: 134m}, {submit: 136m}, {submit: 138m}]
expect: [{job: gang, start: 118m}]
