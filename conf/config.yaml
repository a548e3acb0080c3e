defaults:
  - params # params.yaml, at the top of the project
  - optimizer: adam
  - model: null
  - sweep: null
  - _self_

out: null
cluster: null
