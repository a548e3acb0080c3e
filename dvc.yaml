# Each stage names the keys and the files that it reads, so that an edit reruns no more than it must.
stages:
  download:
    cmd: python -m src.stage download
    deps:
      - src/gradrace/cli/stages/data.py
      - src/gradrace/datasets/cleveland.py
      - src/gradrace/datasets/packaged
    params: [pipeline.url]
    outs: [data/raw/processed.cleveland.data]

  preprocess:
    cmd: python -m src.stage preprocess
    deps:
      - data/raw/processed.cleveland.data
      - src/gradrace/cli/stages/data.py
      - src/gradrace/datasets
    params: [data, label, positive, drop, missing, gaps, sheet, encoding, test_size, scale_on]
    outs:
      - data/processed/dataset.npz
      - data/processed/source: {cache: false} # a link to your file, so that an edit is noticed

  train:
    foreach: ${pipeline.optimizers}
    do:
      cmd: python -m src.stage train ${item}
      deps: &training
        - data/processed/dataset.npz
        - src/gradrace/cli/stages/training.py
        - src/gradrace/compile
        - src/gradrace/core
        - src/gradrace/models
        - src/gradrace/optimizers
        - src/gradrace/runs
        - src/gradrace/results
      params:
        - params.yaml:
            [alpha, beta, batch_size, steps, seed, init, sampling, schedule, score_every, stop,
             l2, threshold, model, hidden, pipeline.seeds]
        - conf/optimizer/${item}.yaml:
      outs:
        - outputs/train/${item}
      metrics:
        - outputs/metrics/${item}.json
      plots:
        - outputs/plots/${item}.csv: {x: update, y: loss, title: "Median training loss: ${item}"}

  post:
    foreach: [newton_and_adam, adam_on_xor]
    do:
      cmd: python -m src.stage post ${item}
      deps:
        - data/raw/processed.cleveland.data
        - src/gradrace/cli/stages/training.py
        - src/gradrace/compile
        - src/gradrace/core
        - src/gradrace/models
        - src/gradrace/optimizers
        - src/gradrace/runs
        - src/gradrace/datasets
        - src/gradrace/results
      params:
        - conf/experiment/${item}.yaml:
      outs:
        - outputs/posts/${item}

  sweep:
    foreach: ${pipeline.optimizers}
    do:
      cmd: python -m src.stage sweep ${item}
      deps: *training
      params:
        - params.yaml: &sweep_keys [seed, init, schedule, l2, threshold, model, hidden, pipeline.seeds]
        - conf/optimizer/${item}.yaml:
        - conf/sweep/alpha.yaml:
        - conf/sweep/beta.yaml:
        - conf/sweep/batch_size.yaml:
      outs:
        - outputs/sweeps/${item}

  noise:
    cmd: python -m src.stage noise
    deps: *training
    params:
      - params.yaml: *sweep_keys
      - conf/optimizer/adam.yaml:
      - conf/sweep/noise.yaml:
    outs: [outputs/noise]

  race:
    cmd: python -m src.stage race
    deps:
      - conf/optimizer
      - data/processed/dataset.npz
      - src/gradrace/cli/stages/training.py
      - src/gradrace/compile
      - src/gradrace/core
      - src/gradrace/models
      - src/gradrace/optimizers
      - src/gradrace/runs
      - src/gradrace/results
    params:
      [budget, studies, trials, tuning_seeds, seeds, seed, init, sampling, schedule, l2, threshold,
       model, hidden]
    outs: [outputs/race]

  time_posts:
    cmd: python -m src.stage time_posts
    deps:
      - outputs/posts/newton_and_adam
      - src/gradrace/cli/stages/training.py
      - src/gradrace/compile
      - src/gradrace/core
      - src/gradrace/models
      - src/gradrace/optimizers
      - src/gradrace/runs
      - src/gradrace/results
    outs: [outputs/times/posts]

  time_runs:
    cmd: python -m src.stage time_runs
    deps:
      - outputs/race
      - outputs/train
      - src/gradrace/cli/stages/training.py
      - src/gradrace/compile
      - src/gradrace/core
      - src/gradrace/models
      - src/gradrace/optimizers
      - src/gradrace/runs
      - src/gradrace/results
    params: [pipeline.optimizers]
    outs: [outputs/times/runs]

  plot:
    cmd: python -m src.stage plot
    deps:
      - outputs/noise
      - outputs/posts
      - outputs/race
      - outputs/sweeps
      - outputs/times
      - outputs/train
      - src/gradrace/cli/stages/drawing.py
      - src/gradrace/results
      - src/gradrace/views
    params: [pipeline.optimizers]
    outs:
      - outputs/claims.md
      - outputs/figures
      - outputs/manifest.json
      - outputs/report.html
