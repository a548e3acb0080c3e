"""Run the benchmarks, or those whose names are given, and print a Markdown table."""

import sys

from benchmarks import adam, commands, estimator, networks, newton, sparse, tuning, xor

CASES = {
    "run": adam.one_run,
    "sweep": adam.many_runs,
    "xor": xor.many_seeds,
    "newton": newton.to_the_optimum,
    "sparse": sparse.to_the_optimum,
    "epoch": adam.one_epoch,
    "softmax": networks.softmax,
    "mlp": networks.small,
    "large": networks.large,
    "nearby": networks.nearby,
    "estimator": estimator.to_the_optimum,
    "tuning": tuning.against_optuna,
    "multirun": commands.multirun,
    "train": commands.train,
}

print(
    "| Work | gradrace | Peer | Peer's time | Ratio | Losses differ by |\n|---|---|---|---|---|---|"
)
for name in sys.argv[1:] or CASES:
    for row in CASES[name]():
        print(row, flush=True)
