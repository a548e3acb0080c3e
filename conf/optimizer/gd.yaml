# Gradient descent, with heavy-ball momentum.
rule: descent
alpha: 0.1
beta: 0
batch_size: full
tune:
  alpha: [0.01, 100]
  beta: [0, 0.99]
