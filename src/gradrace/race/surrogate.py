"""A guess at the log score of settings not yet tried: a Gaussian process with a fixed kernel.

scikit-learn's takes several times as long for each call, and a race makes a thousand.
"""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.spatial.distance import cdist

from gradrace.core.arrays import Matrix, Vector

LENGTH = 0.35  # of a range
NOISE = 0.01
HOPELESS = 3.0  # above the best. How much worse than this a trial was says little.


def predict(points: Matrix, values: Vector, candidates: Matrix) -> tuple[Vector, Vector]:
    """The mean, up to a constant, and the standard deviation at each candidate."""
    values = values.clip(max=values.min() + HOPELESS)
    factor = cholesky(_matern(points, points) + NOISE * np.eye(len(points)), lower=True)
    whitened = solve_triangular(factor, _matern(points, candidates), lower=True)
    mean = solve_triangular(factor, values - values.mean(), lower=True) @ whitened
    return mean, np.sqrt((1 - (whitened**2).sum(axis=0)).clip(min=0))


def _matern(a: Matrix, b: Matrix) -> Matrix:
    distance: Matrix = cdist(a, b) * (3**0.5 / LENGTH)
    return (1 + distance) * np.exp(-distance)
