rule: adamw
alpha: 0.01
beta: 0.9
batch_size: 16
beta2: 0.999
eps: 1.0e-8
weight_decay: 0.01
tune:
  alpha: [0.001, 3]
  beta: [0, 0.99]
  batch_size: [4, full]
