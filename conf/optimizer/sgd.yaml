# Gradient descent on mini-batches.
rule: descent
alpha: 0.1
beta: 0
batch_size: 16
tune:
  alpha: [0.001, 100]
  beta: [0, 0.99]
  batch_size: [4, full]
