rule: rmsprop
alpha: 0.01
batch_size: 16
decay: 0.99
eps: 1.0e-8
tune:
  alpha: [0.0001, 1]
  batch_size: [4, full]
