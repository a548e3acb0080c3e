"""Adam on softmax and on networks, against optax and PyTorch."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import jax
import numpy as np
import optax
import torch
from sklearn.datasets import load_digits

import gradrace
from benchmarks import inputs, with_optax
from benchmarks.timing import against
from gradrace.datasets import from_arrays
from gradrace.runs.task import Task

ALPHA = 0.001
NEARBY = [  # rows, widths, batch size, updates, runs
    (1200, (52, 8), 40, 4000, 32),
    (2500, (80, 9), 24, 4000, 32),
    (1400, (56, 40, 8), 28, 4000, 16),
    (2000, (72, 36, 24, 9), 48, 2000, 16),
    (2048, (700, 112, 10), 144, 300, 4),
]


def softmax() -> Iterator[str]:
    yield from cases("Softmax on digits", *_digits(), None, size=32, steps=5000, runs=64)


def small() -> Iterator[str]:
    yield from cases("`mlp` 64-32-10 on digits", *_digits(), [32], size=32, steps=5000, runs=32)


def large() -> Iterator[str]:
    yield from cases("`mlp` 784-128-10", *_generated(2048, 784, 10), [128], 128, steps=400, runs=4)


def nearby() -> Iterator[str]:
    """Shapes that nothing was tuned to."""
    for rows, widths, size, steps, runs in NEARBY:
        columns, *hidden, classes = widths
        name = f"{'`mlp`' if hidden else 'Softmax'} {'-'.join(map(str, widths))}"
        yield from cases(name, *_generated(rows, columns, classes), hidden, size, steps, runs)


def _generated(rows: int, columns: int, classes: int) -> tuple[Any, Any]:
    random = np.random.default_rng(0)
    X = random.standard_normal((rows, columns))
    return X, (X @ random.standard_normal((columns, classes))).argmax(axis=1)


def _digits() -> tuple[Any, Any]:
    X, y = load_digits(return_X_y=True)
    return X / 16, y


def cases(
    name: str, X: Any, y: Any, hidden: list[int] | None, size: int, steps: int, runs: int
) -> Iterator[str]:
    """The loss is scored at the start and at the end."""
    model = {"model": "mlp", "hidden": hidden} if hidden else {}
    keys = {"alpha": ALPHA, "batch_size": size, "steps": steps, "score_every": steps}
    keys |= {"optimizer": "adam", "sampling": "random", "threshold": 0.1, **model}
    problem = Task(from_arrays(X, y), **model).problem
    starts = [problem.blocks(w) for w in inputs.starts(problem, runs)]
    rows = np.array([inputs.batches(len(y), size, steps, "random", seed) for seed in range(runs)])
    ways, work = with_optax.adam(_loss, ALPHA), f"{name}, batch {size}, {steps:,} updates of Adam"

    def one() -> Any:
        return gradrace.fit(X, y, **keys).losses

    def many() -> Any:
        curves = gradrace.sweep(X, y, seed=range(runs), **keys).curves
        return curves.loss.to_numpy().reshape(runs, -1)

    layers = [block.T.copy() for block in starts[0]]
    yield against(work, one, with_optax.one(ways, layers, rows[:1], X, y))
    if hidden:
        tensors = [torch.tensor(array) for array in (rows[0].astype(np.int64), X, y)]
        peer = partial(_fused, starts[0], *tensors)
        yield against("The same", one, {"PyTorch, fused Adam": peer}, repeats=5)
    layers = [np.array([block.T for block in blocks]) for blocks in zip(*starts, strict=True)]
    peers = with_optax.many(ways, layers, rows[:, None], X, y)
    yield against(f"{runs} such runs", many, peers, repeats=5)


def _loss(layers: Any, X: Any, y: Any) -> Any:
    """Softmax has a matrix alone. A network has a matrix and a bias for each layer."""
    scores = X @ layers[0] + sum(layers[1:2])
    for weights, bias in zip(layers[2::2], layers[3::2], strict=True):
        scores = jax.nn.relu(scores) @ weights + bias
    return optax.softmax_cross_entropy_with_integer_labels(scores, y).mean()


def _fused(start: Any, batches: Any, X: Any, y: Any) -> list[float]:
    layers = [torch.tensor(block, requires_grad=True) for block in start]
    linear = torch.nn.functional.linear

    def loss(X: Any, y: Any) -> Any:
        scores = linear(X, *layers[:2])
        for weights, bias in zip(layers[2::2], layers[3::2], strict=True):
            scores = linear(scores.relu(), weights, bias)
        return torch.nn.functional.cross_entropy(scores, y)

    optimizer, first = torch.optim.Adam(layers, lr=ALPHA, fused=True), loss(X, y).item()
    for rows in batches:
        optimizer.zero_grad()
        loss(X[rows], y[rows]).backward()
        optimizer.step()
    return [first, loss(X, y).item()]
