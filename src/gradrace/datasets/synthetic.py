"""The two problems that the posts generate."""

import numpy as np

from gradrace.datasets.dataset import Dataset
from gradrace.datasets.matrix import with_bias


def blobs() -> Dataset:
    """Gaussian clusters of 150 points each, around (0, 0) and (1, 1)."""
    y = np.repeat([0.0, 1.0], 150)
    # RandomState's stream is frozen, so the points are the same under every NumPy.
    points = y[:, None] + np.random.RandomState(0).normal(0, 0.2, (len(y), 2))
    X = with_bias(points)
    lines = ["300 generated points in two clusters with noise 0.2, unscaled; all rows train."]
    return Dataset("blobs", X, y, X[:0], y[:0], ("x1", "x2", "bias"), {"lines": lines})


def xor() -> Dataset:
    """The truth table, with no bias column: the network has biases of its own."""
    X = np.array([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]])
    y = np.array([0.0, 1.0, 1.0, 0.0])
    lines = ["The four rows of XOR's truth table; all rows train."]
    return Dataset("XOR", X, y, X[:0], y[:0], ("x1", "x2"), {"lines": lines}, hidden=(5, 5))
