# The second post's experiment: one update per row, in order, for 1,000 epochs.

optimizers:
  gd: {rule: descent, alpha: 0.1, beta: 0}
  adam: {rule: adam, alpha: 0.1, beta: 0.9, beta2: 0.999, eps: 1.0e-8}
  adam_by_epoch: {variant: adam_by_epoch, alpha: 0.1, beta: 0.9, beta2: 0.999, eps: 1.0e-8, rows: 4}

common:
  data: xor
  hidden: [5, 5]
  init: normal
  sampling: ordered
  batch_size: 1
  steps: 4000
  score_every: 4
  threshold: 0.01
  seeds: 200

studies:
  xor: {optimizer: [gd, adam]}
  xor_by_epoch: {optimizer: adam_by_epoch, stop: true}
