"""What both sides of a benchmark are given."""

from collections.abc import Sequence

import numba
import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr

from gradrace.core.arrays import Integers, Matrix, Vector
from gradrace.core.data import Data, data_of
from gradrace.core.problem import Problem
from gradrace.core.sampling import Sampler, draw, new_sampler, restart
from gradrace.datasets.matrix import as_csr


def correlated(rows: int, columns: int) -> tuple[Matrix, Vector]:
    """Columns with a correlation of 0.5, a bias last, and labels from a logistic model."""
    random = np.random.default_rng(0)
    X = random.standard_normal((rows, columns))
    X += random.standard_normal((rows, 1))
    X *= 0.5**0.5
    X[:, -1] = 1
    scores = X @ (2 * random.standard_normal(columns) / columns**0.5)
    return X, (random.logistic(size=rows) < scores).astype(float)


def one_hot(rows: int, levels: Sequence[int]) -> tuple[csr_array, Vector]:
    """Categories as in a census: levels are unevenly common, and depend on each other."""
    random = np.random.default_rng(0)
    shared, firsts = random.standard_normal((rows, 1)), np.cumsum([0, *levels])
    ranks = ndtr(0.6 * shared + 0.8 * random.standard_normal((rows, len(levels))))
    used = firsts[:-1] + (ranks**3 * levels).astype(int)
    return _labelled(used, firsts[-1], random)


def words(rows: int, columns: int, each: int) -> tuple[csr_array, Vector]:
    """Counts of words, whose frequencies follow Zipf's law."""
    random = np.random.default_rng(0)
    return _labelled((columns ** random.random((rows, each))).astype(int) - 1, columns, random)


def _labelled(
    used: Integers, columns: int, random: np.random.Generator
) -> tuple[csr_array, Vector]:
    """From the columns that each row uses. About a quarter of the labels are 1."""
    starts = np.arange(0, used.size + 1, used.shape[1])
    X = as_csr(csr_array((np.ones(used.size), used.ravel(), starts), (len(used), columns)))
    scores = X @ random.standard_normal(columns)
    scores = 2.5 * (scores - scores.mean()) / scores.std() - 2
    return X, (random.logistic(size=len(used)) < scores).astype(float)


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
