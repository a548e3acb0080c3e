defaults:
  - params # params.yaml, at the top of the project
  - optimizer: adam
  - sweep: null
  - _self_

out: null
cluster: null
