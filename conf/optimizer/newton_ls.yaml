# alpha is the first step length that the line search tries.
rule: newton_ls
alpha: 1
batch_size: full
tune:
  alpha: [0.25, 8]
