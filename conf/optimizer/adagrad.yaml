rule: adagrad
alpha: 0.1
batch_size: 16
eps: 1.0e-10
tune:
  alpha: [0.003, 10]
  batch_size: [4, full]
