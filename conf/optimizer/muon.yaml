# Newton–Schulz costs the same for any batch, so small batches spend most of their work on it.
rule: muon
alpha: 0.1
beta: 0.95
batch_size: 256
beta2: 0.999
eps: 1.0e-8
iterations: 5
tune:
  alpha: [0.001, 3]
  beta: [0, 0.99]
  batch_size: [16, full]
