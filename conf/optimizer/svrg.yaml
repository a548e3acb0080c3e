rule: svrg
alpha: 0.1
batch_size: 16
epochs: 2.0
tune:
  alpha: [0.001, 100]
  epochs: [0.1, 10]
  batch_size: [1, full]
