# The settings of `dvc repro`, and the command line's defaults. docs/commands.md explains each.

# The data
data: cleveland # or blobs, xor, or a file's path
label: null
positive: null
drop: []
missing: null # drop or impute. null drops rows with gaps, but asks past a third
gaps: null # cell values that mean "missing", such as -9; or none
sheet: null
encoding: null
test_size: 0.2
scale_on: train # or all, as the first post does

# The model
model: null # a file in conf/model/. null is logistic, or sigmoid_net given hidden layers
hidden: null # a network's hidden layers, such as [5, 5]
activation: null # for mlp: relu or tanh
dimension: null # for rosenbrock and quadratic
condition: null # for quadratic
l2: 0
threshold: null

# Training. Where alpha, beta or batch_size is null, conf/optimizer/ decides. They pin no race.
alpha: null
beta: null
batch_size: null
steps: 1000
seed: 0
init: normal # or zeros
sampling: shuffle # or random, ordered
schedule: constant # or inverse_sqrt, cosine
warmup: 0 # updates in which alpha rises, before the schedule
clip: null # the largest norm of a gradient
score_every: null
stop: false # true ends a run at the threshold

# The race. Where a count is null, the data's size decides.
budget: null
studies: null
trials: null
tuning_seeds: null
seeds: null
tuning_work: null
points: null

pipeline:
  url: null # null takes the packaged copy of Cleveland; uci or an address downloads it
  optimizers: [gd, sgd, newton, adam] # trained, swept and raced. Add yours, as examples/lion.py
  seeds: null # for each setting of the train and sweep stages: 32, or fewer on large data or uncompiled
  pins: null # for the race, such as {batch_size: 32}
  own: examples # the folder of your own rules, variants and model, which DVC watches
