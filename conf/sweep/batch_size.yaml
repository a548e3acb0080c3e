# @package _global_
# The work to the threshold against the batch size.
steps: 1000
sampling: shuffle
stop: true
hydra:
  sweeper:
    params:
      batch_size: 2,4,8,16,32,64,128,full
