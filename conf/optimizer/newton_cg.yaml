# alpha is the first step length that the line search tries.
rule: newton_cg
alpha: 1
batch_size: full
iterations: 100
tune:
  alpha: [0.25, 8]
