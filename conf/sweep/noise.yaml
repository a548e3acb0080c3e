# @package _global_
# Where gradient noise keeps Adam above the threshold.
steps: 1000
hydra:
  sweeper:
    params:
      optimizer: adam
      alpha: 0.003,0.01,0.03,0.1,0.3,1
      batch_size: 4,8,16,32,64,full
      sampling: random,shuffle
