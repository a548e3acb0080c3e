# The first post's experiments, and the runs that check its claims. Everything is pinned here, so
# that no edit to params.yaml or conf/optimizer/ can rewrite a claim. A list is swept.

optimizers:
  gd: {rule: descent, alpha: 0.1, beta: 0}
  newton: {rule: newton, alpha: 0.1}
  adam: {rule: adam, alpha: 0.1, beta: 0.9, beta2: 0.999, eps: 1.0e-8}
  newton_summed: {variant: newton_with_summed_hessian, alpha: 0.1}

common: {data: cleveland, init: normal, sampling: random, threshold: 0.36, seeds: 200}

studies:
  # The figures
  blobs: {data: blobs, optimizer: newton, steps: 100, seeds: 1}
  newton_vs_gd: {optimizer: [gd, newton], steps: 100}
  adam_by_alpha: {optimizer: adam, alpha: [0.001, 0.01, 0.1], batch_size: 16, steps: 50}
  sgd_by_alpha: {optimizer: gd, alpha: [0.001, 0.01, 0.1], batch_size: [full, 16], steps: 50}
  timed_adam: {optimizer: adam, batch_size: 4, steps: 5000, stop: true}
  timed_newton: {optimizer: newton, steps: 5000, stop: true}

  # The claims
  newton_steps: {optimizer: newton, alpha: [0.1, 0.4, 1], init: zeros, stop: true, seeds: 1}
  gd_steps: {optimizer: gd, alpha: [0.1, 4], init: zeros, stop: true, seeds: 1}
  summed_hessian: {optimizer: newton_summed, init: zeros, steps: 10000, stop: true, seeds: 1}
  prose_adam: {optimizer: adam, alpha: 0.4, batch_size: 32, steps: 1000, stop: true}
  small_alpha: {optimizer: adam, alpha: 0.01, batch_size: [4, 32], steps: 5000, stop: true}
  decayed_alpha: {optimizer: adam, batch_size: 4, schedule: inverse_sqrt, steps: 5000, score_every: 100}
  full_batch_adam: {optimizer: adam, init: zeros, stop: true, seeds: 1}
  sampling: {optimizer: adam, batch_size: 32, sampling: [random, shuffle], steps: 1000, stop: true}
  scaled_on_train: {optimizer: [gd, newton], init: zeros, steps: 100, seeds: 1}
  scaled_on_all: {optimizer: [gd, newton], init: zeros, steps: 100, seeds: 1, scale_on: all}
  alpha_range:
    optimizer: [adam, gd]
    alpha: {from: 1.0e-4, to: 100, count: 37}
    batch_size: 16
    steps: 1000
    within: 0.01 # of the optimum, in place of the threshold
    stop: true
    seeds: 15
