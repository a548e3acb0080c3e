# Averaging takes the place of a decay, so its steps are longer than Adam's.
rule: schedule_free
alpha: 0.1
beta: 0.9
batch_size: 16
beta2: 0.999
eps: 1.0e-8
tune:
  alpha: [0.003, 10]
  beta: [0, 0.99]
  batch_size: [4, full]
