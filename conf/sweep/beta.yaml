# @package _global_
# The work to the threshold against momentum, or Adam's first decay rate.
steps: 1000
sampling: shuffle
stop: true
hydra:
  sweeper:
    params:
      beta: 0,0.3,0.5,0.7,0.8,0.9,0.95,0.99
