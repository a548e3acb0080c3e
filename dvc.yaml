# Each stage names all that can change its result: first its own inputs, and then the code.
# A test runs it with nothing else. docs/pipeline.md gives the reasons.
params: [conf/optimizer] # for `dvc exp show`
stages:
  download:
    cmd: python -m src.stage download
    deps: [
      requirements.lock, conf/config.yaml, src/stage.py,
      src/gradrace/__init__.py, src/gradrace/errors.py, src/gradrace/files.py, src/gradrace/memory.py,
      src/gradrace/paths.py, src/gradrace/units.py, src/gradrace/cli, src/gradrace/datasets, src/gradrace/settings,
    ]
    params: [pipeline.url]
    outs: [data/raw/processed.cleveland.data]

  preprocess:
    # `data` is a file's path or a built-in name, and DVC has no "if". But of two equal keys the last
    # wins. So the first dep is your file or, for a name, NAME/../data/raw/…, the download.
    foreach:
      data:
        if_cleveland: ""
        if_blobs: ""
        if_xor: ""
        if_digits: ""
        if_diabetes: ""
        if_breast_cancer: ""
        if_${data}: /../data/raw/processed.cleveland.data
    do:
      cmd: python -m src.stage preprocess
      deps: [
        "${data}${item.if_cleveland}${item.if_blobs}${item.if_xor}${item.if_digits}${item.if_diabetes}${item.if_breast_cancer}",
        requirements.lock, conf/config.yaml, src/stage.py,
        src/gradrace/__init__.py, src/gradrace/errors.py, src/gradrace/files.py, src/gradrace/memory.py,
        src/gradrace/paths.py, src/gradrace/units.py, src/gradrace/cli, src/gradrace/datasets, src/gradrace/settings,
      ]
      params: [data, label, positive, drop, missing, gaps, sheet, encoding, test_size, scale_on]
      outs: [data/processed/dataset.npz]

  sources:
    cmd: python -m src.stage sources
    deps: [
      "${pipeline.own}", conf/optimizer,
      requirements.lock, conf/config.yaml, src/stage.py,
      src/gradrace/__init__.py, src/gradrace/errors.py, src/gradrace/files.py, src/gradrace/memory.py,
      src/gradrace/paths.py, src/gradrace/units.py, src/gradrace/cli, src/gradrace/datasets, src/gradrace/settings,
    ]
    params: [model, pipeline.optimizers, pipeline.own]
    outs: [data/sources]

  train:
    foreach: ${pipeline.optimizers}
    do:
      cmd: python -m src.stage train "${item}"
      deps: [
        data/processed/dataset.npz, data/sources/model.json, "data/sources/optimizer/${item}.json",
        requirements.lock, conf/config.yaml, src/stage.py,
        src/gradrace/__init__.py, src/gradrace/errors.py, src/gradrace/files.py, src/gradrace/memory.py,
        src/gradrace/paths.py, src/gradrace/units.py, src/gradrace/cli, src/gradrace/datasets, src/gradrace/settings,
        conf/model, src/gradrace/compile, src/gradrace/core, src/gradrace/models,
        src/gradrace/optimizers, src/gradrace/results, src/gradrace/runs,
      ]
      params:
        - params.yaml: &problem [
            model, hidden, activation, dimension, condition,
            l2, threshold, seed, init, sampling, schedule, warmup, clip,
          ]
        - params.yaml: &training [alpha, beta, batch_size, steps, score_every, stop, pipeline.seeds]
      outs:
        - outputs/train/${item}
      metrics:
        - outputs/metrics/${item}.json
      plots:
        - outputs/plots/${item}.csv: {x: update, y: loss, title: "Median training loss: ${item}"}

  posts:
    cmd: python -m src.stage posts
    deps: [
      data/raw/processed.cleveland.data, conf/experiment,
      requirements.lock, conf/config.yaml, src/stage.py,
      src/gradrace/__init__.py, src/gradrace/errors.py, src/gradrace/files.py, src/gradrace/memory.py,
      src/gradrace/paths.py, src/gradrace/units.py, src/gradrace/cli, src/gradrace/datasets, src/gradrace/settings,
      conf/model, src/gradrace/compile, src/gradrace/core, src/gradrace/models,
      src/gradrace/optimizers, src/gradrace/results, src/gradrace/runs,
      src/gradrace/posts/__init__.py, src/gradrace/posts/experiments.py, src/gradrace/posts/variants.py,
    ]
    outs: [outputs/posts]

  sweeps:
    cmd: python -m src.stage sweeps
    deps: [
      data/processed/dataset.npz, data/sources, conf/optimizer, conf/sweep,
      requirements.lock, conf/config.yaml, src/stage.py,
      src/gradrace/__init__.py, src/gradrace/errors.py, src/gradrace/files.py, src/gradrace/memory.py,
      src/gradrace/paths.py, src/gradrace/units.py, src/gradrace/cli, src/gradrace/datasets, src/gradrace/settings,
      conf/model, src/gradrace/compile, src/gradrace/core, src/gradrace/models,
      src/gradrace/optimizers, src/gradrace/results, src/gradrace/runs,
    ]
    params:
      - params.yaml: *problem
      - params.yaml: [steps, stop, pipeline.optimizers, pipeline.seeds]
    outs: [outputs/sweeps, outputs/noise]

  race:
    cmd: python -m src.stage race
    deps: [
      data/processed/dataset.npz, data/sources, conf/field.yaml, conf/optimizer,
      requirements.lock, conf/config.yaml, src/stage.py,
      src/gradrace/__init__.py, src/gradrace/errors.py, src/gradrace/files.py, src/gradrace/memory.py,
      src/gradrace/paths.py, src/gradrace/units.py, src/gradrace/cli, src/gradrace/datasets, src/gradrace/settings,
      conf/model, src/gradrace/compile, src/gradrace/core, src/gradrace/models,
      src/gradrace/optimizers, src/gradrace/results, src/gradrace/runs, src/gradrace/race,
    ]
    params:
      - params.yaml: *problem
      - params.yaml: &racing [budget, studies, trials, tuning_seeds, seeds, tuning_work, points]
      - pipeline.optimizers
      - pipeline.pins
    outs: [outputs/race]

  times:
    cmd: python -m src.stage times
    deps: [
      data/processed/dataset.npz, data/sources, outputs/posts, outputs/race, outputs/train,
      conf/experiment, conf/field.yaml, conf/optimizer,
      requirements.lock, conf/config.yaml, src/stage.py,
      src/gradrace/__init__.py, src/gradrace/errors.py, src/gradrace/files.py, src/gradrace/memory.py,
      src/gradrace/paths.py, src/gradrace/units.py, src/gradrace/cli, src/gradrace/datasets, src/gradrace/settings,
      conf/model, src/gradrace/compile, src/gradrace/core, src/gradrace/models,
      src/gradrace/optimizers, src/gradrace/results, src/gradrace/runs, src/gradrace/race,
      src/gradrace/posts/__init__.py, src/gradrace/posts/experiments.py, src/gradrace/posts/variants.py,
    ]
    params:
      - params.yaml: *problem
      - params.yaml: *training
      - params.yaml: *racing
      - pipeline.optimizers
      - pipeline.pins
    outs: [outputs/times]

  plot:
    cmd: python -m src.stage plot
    deps: [
      outputs/noise, outputs/posts, outputs/race, outputs/sweeps, outputs/times, outputs/train,
      requirements.lock, conf/config.yaml, src/stage.py, src/gradrace,
      src/gradrace/cli/stages/drawing.py, # which .dvcignore leaves out of its folder
    ]
    params:
      - params.yaml: # all of it, so that a key which no stage names is refused
    outs:
      - outputs/claims.md
      - outputs/figures
      - outputs/manifest.json
      - outputs/ranking.tex
      - outputs/report.html
