"""A dataset with its model: what to minimize, how low that can go, and how it is tested."""

import hashlib
from dataclasses import asdict
from functools import cached_property
from typing import cast

import numpy as np

from gradrace.core.arrays import Matrix, Vector
from gradrace.core.optimum import Optimum
from gradrace.core.problem import Problem
from gradrace.datasets import Dataset
from gradrace.datasets.matrix import require_finite
from gradrace.datasets.phrases import listed
from gradrace.errors import InputError, require_memory
from gradrace.models import catalog
from gradrace.models.landscape import FixedStart
from gradrace.models.model import Model
from gradrace.optimizers.optimizer import Optimizer
from gradrace.results import manifest
from gradrace.results.manifest import Identity, Least, Manifest
from gradrace.runs.losses import losses_at
from gradrace.runs.model_check import check_model
from gradrace.runs.pilot import Pilot, run_pilot
from gradrace.runs.tryout import mismatch, try_out
from gradrace.units import as_loss

MOST_NAMES = 10_000  # of weights, which a manifest lists
MOST_LISTED = 12  # columns, in a line of the audit
DEFAULT_SHARE = 0.99  # of the gap, for a problem with no published threshold
BEST_KNOWN_SHARE = 0.9  # the same for a best known loss, if good runs scatter widely around it
NO_DATA_SHARE = 1 - 1e-8  # from one fixed start, tuning finds lucky leaps over most of the gap
MANY_WEIGHTS = 300
TEST_PARTS = 20

Found = dict[float, Optimum | Pilot]  # for each l2
_remembered: dict[str, Found] = {}


class Task:
    """This is the edge: the problem is built here, and nothing below asks which model it is."""

    def __init__(
        self, dataset: Dataset | None, model: object = None, init: object = None, **settings: object
    ) -> None:
        """`init` matters to a model with a fixed start, since its gaps start from there."""
        self.model = catalog.choose(dataset, model, settings)
        problem, self.dataset = self.model.on(_rows_for(self.model, dataset))
        self.problem = problem.starting_at(init) if isinstance(problem, FixedStart) else problem
        is_default = isinstance(self.model, catalog.BuiltIn) and self.model.name == catalog.DEFAULT
        self._published = self.dataset.threshold if is_default else None
        self._is_finite = False
        require_memory(200.0 * self.problem.size, "The weights", "Choose a smaller model.")
        if not self.problem.exposes_bad_cells:
            self.require_finite()
        check_model(self.problem)

    def require_finite(self) -> None:
        """It takes a pass over the data, so `fit` asks only if its first loss is not finite."""
        if not self._is_finite:
            require_finite(self.dataset.X)
            self._is_finite = True

    def obstacle(self, optimizer: Optimizer) -> str | None:
        """Why the optimizer cannot run on this task, if it cannot."""
        reason = mismatch(optimizer, self.problem)
        return f"{optimizer.name} {reason}." if reason else None

    def admit(self, optimizer: Optimizer) -> Optimizer:
        if obstacle := self.obstacle(optimizer):
            raise InputError(f"{obstacle} Choose another optimizer, such as adam or lbfgs.")
        if optimizer.own:
            self.require_finite()  # or the rule would get the blame
        return try_out(optimizer, self.problem)

    def optimum(self, l2: float) -> Optimum:
        if l2 not in self._found:
            self.require_finite()
            exact = self.problem.optimum(l2)
            self._found[l2] = exact or run_pilot(self.problem, l2)
        found = self._found[l2]
        return Optimum(found.best, "best known") if isinstance(found, Pilot) else found

    @cached_property
    def _found(self) -> Found:
        """With many weights the search outlasts most sweeps, so the process remembers it."""
        is_known_by_identity = isinstance(self.model, catalog.BuiltIn) and self.model.takes_data
        if is_known_by_identity and self.problem.size >= MANY_WEIGHTS:
            return _remembered.setdefault(repr(self.identity), {})
        return {}

    def target(self, share: float, l2: float) -> float:
        """The loss that closes this share of the gap from the trivial model to the optimum."""
        least = self.optimum(l2).loss
        return least + (1 - share) * (self.problem.trivial_loss(l2) - least)

    def threshold(self, given: float | None, l2: float) -> float:
        if given is not None:
            return given
        if self._published is not None and not l2:
            return self._published
        return self.target(self.default_share(l2), l2)

    def default_share(self, l2: float) -> float:
        target, found = self.target(DEFAULT_SHARE, l2), self._found[l2]
        if isinstance(found, Pilot):
            return DEFAULT_SHARE if found.usual <= target else BEST_KNOWN_SHARE
        return DEFAULT_SHARE if self.model.takes_data else NO_DATA_SHARE

    def unreachable(self, threshold: float, l2: float) -> str | None:
        optimum = self.optimum(l2)
        if threshold > optimum.loss or not optimum.confirmed:
            return None
        return (
            f"No method can reach the threshold {threshold:g}: "
            f"the optimum, {as_loss(optimum.loss)}, lies above it."
        )

    def test(self, weights: Matrix) -> dict[str, Vector]:
        """The loss, with no penalty, and the accuracy of each row of weights on the test rows."""
        loss, accuracy = np.full((2, len(weights)), np.nan)
        if self.has_test_rows:
            problem, finite = self._held_out, np.isfinite(weights).all(axis=1)
            with np.errstate(all="ignore"):
                loss[finite] = losses_at(problem, weights if finite.all() else weights[finite])
                for i in np.flatnonzero(finite):
                    if (predicted := problem.classify(weights[i])) is None:
                        break
                    accuracy[i] = np.count_nonzero(predicted == problem.y) / len(predicted)
        return {"test_loss": loss, "test_accuracy": accuracy}

    def test_in_parts(self, weights: Matrix) -> Matrix:
        """The loss of each row of weights on each of a few equal parts of the test rows."""
        count = min(TEST_PARTS, len(self.dataset.y_test))
        parts = (slice(first, None, count) for first in range(count))
        with np.errstate(all="ignore"):
            return np.column_stack([losses_at(self._held_out, weights, rows=p) for p in parts])

    @property
    def has_test_rows(self) -> bool:
        return len(self.dataset.y_test) > 0

    @cached_property
    def _held_out(self) -> Problem:
        return self.problem.on(self.dataset.X_test, self.dataset.y_test)

    @property
    def weight_names(self) -> list[str] | None:
        if self.problem.size > MOST_NAMES:
            return None
        return self.problem.weight_names(tuple(self.dataset.columns))

    @cached_property
    def identity(self) -> Identity:
        """All of the data and the model that results depend on."""
        data, digest = self.dataset, hashlib.sha256(repr(self.dataset.X.shape).encode())
        for array in data.arrays().values():
            digest.update(array.reshape(-1).data)
        model: manifest.Model = {
            "name": self.model.name,
            "settings": self.model.settings(self.problem),
            "code": self.model.code(self.problem),
        }
        return {"name": data.name, "sha256": digest.hexdigest(), "model": model}

    def describe(self, l2: float) -> Manifest:
        """The manifest's entries for the data and its optimum."""
        optimum, lines = self.optimum(l2), list(self.dataset.audit.get("lines", []))
        if names := [self.dataset.columns[j] for j in optimum.redundant]:
            lines.append(
                "Redundant columns (constant, or combinations of earlier ones): "
                f"{listed(names, MOST_LISTED)}. Newton takes the shortest step."
            )
        if collinear := [self.dataset.columns[j] for j in optimum.collinear]:
            lines.append(
                f"Nearly collinear with earlier columns: {listed(collinear, MOST_LISTED)}. "
                "The optimum uses the little that sets them apart, which a Hessian rounds away, "
                "so even Newton may stall above it. Give differences, or centre a column before "
                "taking its powers."
            )
        settings = [f"{key}={value}" for key, value in self.identity["model"]["settings"].items()]
        model = ", ".join([self.model.name, *settings])
        lines.append(f"Model: {model}. Weights: {self.problem.size:,}.")
        rows, columns = len(self.dataset.y), len(self.dataset.columns)
        audit = self.dataset.audit | {"lines": [*lines, optimum.describe()], "redundant": names}
        return {
            "data": {**self.identity, "rows": rows, "columns": columns, "audit": audit},
            "optimum": cast(Least, asdict(optimum))
            | {"l2": l2, "start": self.problem.trivial_loss(l2)}
            | {"fixed_start": isinstance(self.problem, FixedStart)},
        }


def _rows_for(model: Model, dataset: Dataset | None) -> Dataset:
    """A model with no data gets one row that stands for none, so that nothing below need ask."""
    if dataset is not None:
        if not model.takes_data:
            raise model.refusal_of("the data")
        return dataset
    if model.takes_data:
        raise InputError(
            f"The model {model.name} needs data. Pass X and y, or the result of gradrace.load(...)."
        )
    X, y = np.zeros((1, 1)), np.zeros(1)
    return Dataset(model.name, X, y, X[:0], y[:0], columns=(), classes=())
