"""The second post's network, against optax."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import jax
import numpy as np

import gradrace
from benchmarks import inputs, with_optax
from benchmarks.timing import against
from gradrace.models.sigmoid_net import SigmoidNet

SEEDS, EPOCHS, WIDTHS = 256, 1000, (2, 5, 5, 2)


def many_seeds() -> Iterator[str]:
    data = gradrace.load("xor")
    keys = {"batch_size": 1, "sampling": "ordered", "steps": 4 * EPOCHS, "score_every": 4}

    def ours() -> Any:
        results = gradrace.sweep(data, optimizer="adam", alpha=0.1, seed=range(SEEDS), **keys)
        return _typical(results.curves.loss.to_numpy().reshape(SEEDS, -1))

    layers = _layers(inputs.starts(SigmoidNet(data.X, data.y, data.hidden), SEEDS))
    rows = np.tile(np.arange(4)[:, None], (EPOCHS, 1, 1))
    targets = np.eye(2)[data.y.astype(int)]
    peers = with_optax.many(with_optax.adam(_loss, 0.1), layers, rows, data.X, targets)
    peers = {name: lambda run=run: _typical(run()) for name, run in peers.items()}
    yield against("XOR with Adam, 256 seeds, 1,000 epochs", ours, peers)


def _typical(losses: Any) -> Any:
    """The median curve. A seed that wanders for long magnifies rounding, on either side."""
    return np.median(losses, axis=0)


def _layers(w: Any) -> list[Any]:
    layers = []
    for inputs_, units in pairwise(WIDTHS):
        own, w = np.split(w, [(inputs_ + 1) * units], axis=1)
        own = own.reshape(len(own), units, inputs_ + 1)
        layers.append((own[..., :-1].transpose(0, 2, 1).copy(), own[..., -1].copy()))
    return layers


def _loss(layers: Any, X: Any, targets: Any) -> Any:
    for weights, bias in layers:
        X = jax.nn.sigmoid(X @ weights + bias)
    return ((X - targets) ** 2).sum(axis=1).mean() / 2
