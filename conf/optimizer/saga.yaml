rule: saga
alpha: 0.1
batch_size: 16
tune:
  alpha: [0.001, 100]
  batch_size: [1, full]
