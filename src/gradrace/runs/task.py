"""A dataset with its model: what to minimize, how low that can go, and how it is tested."""

import hashlib
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np

from gradrace.core.arrays import Matrix, Vector
from gradrace.core.problem import MOST_COLUMNS, Problem
from gradrace.datasets import Dataset
from gradrace.errors import InputError, require_memory
from gradrace.models.optimum.newton import Optimum, find_optimum
from gradrace.optimizers.optimizer import Optimizer
from gradrace.runs.tryout import try_out
from gradrace.settings.keys import check

DEFAULT_SHARE = 0.99  # of the gap, for a problem with no published threshold
BEST_KNOWN_SHARE = 0.9  # the same for a best known loss, around which good runs scatter


class Task:
    def __init__(self, dataset: Dataset, hidden: Any = None) -> None:
        self.dataset = dataset
        layers = dataset.hidden if hidden is None else check("hidden", hidden)
        self.problem = Problem(dataset.X, dataset.y, layers)
        require_memory(200.0 * self.problem.size, "The weights", "Choose smaller hidden layers.")
        self._optima: dict[float, Optimum] = {}

    def require_finite(self) -> None:
        """It takes a pass over the data, so `fit` asks only if its first loss is not finite."""
        if not self._is_finite:
            row, column = np.argwhere(~np.isfinite(self.dataset.X))[0]
            raise InputError(
                f"X[{row}, {column}] is {self.dataset.X[row, column]}. Drop or fill such cells, "
                "or let gradrace.load(frame) do it."
            )

    @cached_property
    def _is_finite(self) -> bool:
        """The loss at zero weights is NaN if X holds a NaN or an infinity."""
        return bool(np.isfinite(self.problem.objective().loss(np.zeros(self.problem.size))))

    def obstacle(self, optimizer: Optimizer) -> str | None:
        """Why the optimizer cannot run on this task, if it cannot."""
        if optimizer.step.needs_hessian and self.problem.hidden:
            return f"{optimizer.name} needs a Hessian, and the network has none."
        if optimizer.step.needs_hessian and self.problem.size > MOST_COLUMNS:
            return f"{optimizer.name} takes at most {MOST_COLUMNS:,} columns, for its Hessian."
        return None

    def admit(self, optimizer: Optimizer) -> Optimizer:
        if obstacle := self.obstacle(optimizer):
            raise InputError(f"{obstacle} Choose another optimizer, such as adam or lbfgs.")
        if optimizer.own:
            self.require_finite()  # or the rule would get the blame
        return try_out(optimizer, self.problem)

    def optimum(self, l2: float) -> Optimum:
        if l2 not in self._optima:
            self.require_finite()
            self._optima[l2] = find_optimum(self.problem, l2)
        return self._optima[l2]

    def target(self, share: float, l2: float) -> float:
        """The loss that closes this share of the gap from the trivial model to the optimum."""
        least = self.optimum(l2).loss
        return least + (1 - share) * (self.problem.trivial_loss(l2) - least)

    def threshold(self, given: float | None, l2: float) -> float:
        if given is not None:
            return given
        if self.dataset.threshold is not None and not l2 and not self.problem.hidden:
            return self.dataset.threshold
        return self.target(self.default_share(l2), l2)

    def default_share(self, l2: float) -> float:
        return BEST_KNOWN_SHARE if self.optimum(l2).kind == "best known" else DEFAULT_SHARE

    def unreachable(self, threshold: float, l2: float) -> str | None:
        optimum = self.optimum(l2)
        if threshold > optimum.loss or not optimum.confirmed:
            return None
        return (
            f"No method can reach the threshold {threshold:g}: "
            f"the optimum, {optimum.loss:.4f}, lies above it."
        )

    def test(self, weights: Matrix) -> dict[str, Vector]:
        """The loss, with no penalty, and the accuracy of each row of weights on the test rows."""
        loss, accuracy = np.full((2, len(weights)), np.nan)
        if len(self.dataset.y_test):
            f = self._held_out.objective()
            for i in np.flatnonzero(np.isfinite(weights).all(axis=1)):
                loss[i] = f.loss(weights[i])
                right = np.count_nonzero(self._held_out.predict(weights[i]) == f.y)
                accuracy[i] = right / len(f.y)
        return {"test_loss": loss, "test_accuracy": accuracy}

    @cached_property
    def _held_out(self) -> Problem:
        return Problem(self.dataset.X_test, self.dataset.y_test, self.problem.hidden)

    @property
    def weight_names(self) -> list[str] | None:
        return None if self.problem.hidden else list(self.dataset.columns)

    @cached_property
    def identity(self) -> dict[str, Any]:
        """All of the data and the model that results depend on."""
        data, digest = self.dataset, hashlib.sha256(repr(self.dataset.X.shape).encode())
        for array in (data.X, data.y, data.X_test, data.y_test):
            digest.update(array.reshape(-1).data)
        return {"name": data.name, "sha256": digest.hexdigest(), "hidden": [*self.problem.hidden]}

    def describe(self, l2: float) -> dict[str, Any]:
        """The manifest's entries for the data and its optimum."""
        optimum, lines = self.optimum(l2), list(self.dataset.audit.get("lines", []))
        if names := [self.dataset.columns[j] for j in optimum.redundant]:
            lines.append(
                "Redundant columns (constant, or combinations of earlier ones): "
                f"{_first_few(names)}. Newton takes the shortest step."
            )
        if collinear := [self.dataset.columns[j] for j in optimum.collinear]:
            lines.append(
                f"Nearly collinear with earlier columns: {_first_few(collinear)}. The optimum uses "
                "the little that sets them apart, which a Hessian rounds away, so even Newton may "
                "stall above it. Give differences, or centre a column before taking its powers."
            )
        rows, columns = self.dataset.X.shape
        audit = self.dataset.audit | {"lines": [*lines, optimum.describe()], "redundant": names}
        return {
            "data": self.identity | {"rows": rows, "columns": columns, "audit": audit},
            "optimum": asdict(optimum) | {"l2": l2, "start": self.problem.trivial_loss(l2)},
        }


def _first_few(names: list[str]) -> str:
    more = f" and {len(names) - 12} more" if len(names) > 12 else ""
    return ", ".join(names[:12]) + more
