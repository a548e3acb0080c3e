rule: newton
alpha: 1
batch_size: full
tune:
  alpha: [0.1, 3]
