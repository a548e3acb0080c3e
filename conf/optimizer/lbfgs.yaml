# alpha is the first step length that the line search tries.
rule: lbfgs
alpha: 1
batch_size: full
memory: 10
tune:
  alpha: [0.25, 8]
