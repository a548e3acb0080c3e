"""What both sides of a benchmark are given."""

import numba
import numpy as np

from gradrace.core.arrays import Integers, Matrix, Vector
from gradrace.core.data import Data, data_of
from gradrace.core.problem import Problem
from gradrace.core.sampling import Sampler, draw, new_sampler, restart


def correlated(rows: int, columns: int) -> tuple[Matrix, Vector]:
    """Columns with a correlation of 0.5, a bias last, and labels from a logistic model."""
    random = np.random.default_rng(0)
    X = random.standard_normal((rows, columns))
    X += random.standard_normal((rows, 1))
    X *= 0.5**0.5
    X[:, -1] = 1
    scores = X @ (2 * random.standard_normal(columns) / columns**0.5)
    return X, (random.logistic(size=rows) < scores).astype(float)


def starts(problem: Problem, seeds: int) -> Matrix:
    return np.array([problem.start("normal", seed) for seed in range(seeds)])


def batches(rows: int, size: int, steps: int, sampling: str, seed: int) -> Integers:
    """The rows that gradrace draws for each update. Peers get them free of charge."""
    drawn = np.empty((steps, size), np.int32)
    _record(new_sampler(sampling, rows), data_of(np.empty((0, 0)), np.empty(0)), seed, drawn)
    return drawn


@numba.njit
def _record(sampler: Sampler, data: Data, seed: int, drawn: Integers) -> None:
    """An epoch's last batch may be short, and then it is filled with -1."""
    restart(sampler, seed, True)
    drawn[:] = -1
    for step in range(len(drawn)):
        start, end = draw(sampler, data, drawn.shape[1])
        drawn[step, : end - start] = sampler.order[start:end]
