# @package _global_
# The work to the threshold against the step size.
steps: 1000
sampling: shuffle
stop: true
hydra:
  sweeper:
    params:
      alpha: 0.001,0.003,0.01,0.03,0.1,0.3,1,3,10
