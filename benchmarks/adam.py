"""Adam on logistic regression, against optax and PyTorch."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

import gradrace
from benchmarks import inputs, with_optax
from benchmarks.timing import against
from gradrace.models.logistic import Logistic

ALPHA = 0.01


def one_run() -> Iterator[str]:
    data = gradrace.load("cleveland")
    X, y, keys = data.X, data.y, {"batch_size": 4, "steps": 5000, "sampling": "random"}
    w, rows = inputs.starts(Logistic(X, y), 1)[0], inputs.batches(len(y), 4, 5000, "random", 0)
    train = with_optax.adam(with_optax.logistic_loss, ALPHA)
    work = "One Adam run on Cleveland: batch 4, 5,000 updates, scored at each"

    def ours() -> Any:
        return gradrace.fit(X, y, optimizer="adam", alpha=ALPHA, **keys).losses

    yield against(work, ours, with_optax.one(train, w, rows[:, None], X, y), repeats=21)
    tensors = [torch.tensor(array) for array in (w, rows.astype(np.int64), X, y)]
    yield against("The same", ours, {"PyTorch, eager": lambda: _eager(*tensors)}, repeats=5)


def _eager(start: Any, batches: Any, X: Any, y: Any) -> list[float]:
    loss = torch.nn.functional.binary_cross_entropy_with_logits
    w = start.clone().requires_grad_()
    optimizer, losses = torch.optim.Adam([w], lr=ALPHA), [loss(X @ start, y).item()]
    for rows in batches:
        optimizer.zero_grad()
        loss(X[rows] @ w, y[rows]).backward()
        optimizer.step()
        with torch.no_grad():
            losses.append(loss(X @ w, y).item())
    return losses


def many_runs() -> Iterator[str]:
    data, runs = gradrace.load("cleveland"), 1024
    X, y, keys = data.X, data.y, {"batch_size": 16, "steps": 500, "sampling": "random"}
    rows = np.array([inputs.batches(len(y), 16, 500, "random", seed) for seed in range(runs)])
    train = with_optax.adam(with_optax.logistic_loss, ALPHA)

    def ours() -> Any:
        results = gradrace.sweep(X, y, optimizer="adam", alpha=ALPHA, seed=range(runs), **keys)
        return results.curves.loss.to_numpy().reshape(runs, -1)

    peers = with_optax.many(train, inputs.starts(Logistic(X, y), runs), rows[:, :, None], X, y)
    yield against("1,024 such runs: batch 16, 500 updates", ours, peers)


def one_epoch() -> Iterator[str]:
    X, y = inputs.correlated(10**6, 20)
    w, train = inputs.starts(Logistic(X, y), 1)[0], with_optax.adam(with_optax.logistic_loss, ALPHA)
    for size in (16, 250):
        steps = len(y) // size
        keys = {"alpha": ALPHA, "batch_size": size, "steps": steps, "score_every": steps}
        rows = inputs.batches(len(y), size, steps, "shuffle", 0)
        yield against(
            f"One shuffled epoch of Adam on 10⁶ × 20, batch {size}",
            lambda keys=keys: gradrace.fit(X, y, optimizer="adam", **keys).losses,
            with_optax.one(train, w, rows[None], X, y),
        )
