# A variant needs only what differs from its rule: gradrace compare optimizer=examples/adam_cosine.yaml,adam
name: Adam, cosine decay
rule: adam # a built-in optimizer, or a .py file beside this one
schedule: cosine
beta2: 0.99 # a value is fixed, unless `tune` gives it a range too
tune:
  alpha: [0.003, 3] # beta and batch_size keep Adam's ranges
