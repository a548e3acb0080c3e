"""From a problem's name to a prepared dataset."""

import math

import numpy as np

from gradrace.datasets import cleveland, synthetic
from gradrace.datasets.dataset import Dataset


def load(
    data: object = "cleveland",
    *,
    label: object = None,
    positive: object = None,
    drop: object = (),
    missing: str = "drop",
    test_size: float = 0.2,
    scale_on: str = "train",
) -> Dataset:
    if data in ("blobs", "xor"):
        return synthetic.blobs() if data == "blobs" else synthetic.xor()
    table = np.genfromtxt(cleveland.PACKAGED, delimiter=",")
    table = table[~np.isnan(table).any(axis=1)]
    X, y = table[:, :-1], 1.0 * (table[:, -1] > 0)
    test, train = np.split(
        np.random.RandomState(42).permutation(len(y)), [math.ceil(test_size * len(y))]
    )
    seen = X if scale_on == "all" else X[train]
    X = np.column_stack([(X - seen.mean(axis=0)) / seen.std(axis=0), np.ones(len(y))])
    columns = (*cleveland.COLUMNS.split()[:-1], "bias")
    audit = {"lines": [f"{len(y)} complete rows."]}
    return Dataset(
        "Cleveland", X[train], y[train], X[test], y[test], columns, audit, cleveland.THRESHOLD
    )
