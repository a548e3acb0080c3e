"""What the user's own models share, whether they are written in NumPy or in PyTorch."""

import contextlib
import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, cast

import numpy as np

from gradrace.compile.cache import digest
from gradrace.compile.fingerprint import ingredients
from gradrace.compile.shipping import by_value, with_neighbours
from gradrace.compile.user_file import blame, run_file
from gradrace.core.arrays import Matrix, Rows, Vector
from gradrace.core.data import Data
from gradrace.core.problem import Problem
from gradrace.datasets import Dataset
from gradrace.errors import InputError
from gradrace.models.model import Model

FILE = "file"  # in a model's config: the Python file that holds it


class Location(NamedTuple):
    """Where a model was defined."""

    file: str
    line: int

    @classmethod
    def of(cls, function: Callable[..., object]) -> "Location":
        return cls(function.__code__.co_filename, function.__code__.co_firstlineno)

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}"


@dataclass(frozen=True, eq=False, repr=False)
class OwnModel(Model):
    name: str
    location: Location
    neighbours: Mapping[str, ModuleType] = field(default_factory=dict, kw_only=True)  # see run_file

    @property
    def source(self) -> dict[str, object]:
        return {FILE: self.location.file}

    def code(self, problem: Problem) -> str:
        return cast(OwnProblem, problem).fingerprint

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[object, ...]:
        return by_value(self)

    def fingerprint(self, *parts: object) -> str:
        """Of the parts, with the helpers and constants that they use, as those are now."""
        with with_neighbours(self):
            return digest(ingredients(parts))

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Around the user's code. An error becomes a message with its line."""
        try:
            with with_neighbours(self):
                yield
        except Exception as error:
            raise blame(error, *self.location) from error


@dataclass(frozen=True, eq=False)
class OwnProblem(Problem):
    model: OwnModel
    fingerprint: str

    @abstractmethod
    def as_written(self, w: Vector, X: Matrix, y: Vector, with_gradient: bool = True) -> Any:
        """What the user's code gives: a loss and a gradient, unless it is at fault."""

    def in_python(
        self,
        data: Data,
        rows: Rows,
        scratch: Vector,
        w: Vector,
        v: Vector,
        g: Vector,
        H: Matrix,
        with_loss: bool,
    ) -> float:
        """A kernel. The user's code gets copies, which it may change."""
        X, y = data.X.take(rows, axis=0), data.y.take(rows)
        try:
            loss, gradient = self.as_written(w.copy(), X, y, with_gradient=g.size > 0)
        except Exception as error:
            # Where NumPy gives NaN, `math` and others raise. That is divergence, and no fault.
            if np.isfinite(w).all() and not isinstance(error, ArithmeticError | ValueError):
                raise blame(error, *self.model.location) from error
            loss = gradient = math.nan
        if g.size:
            g += rows.size * np.asarray(gradient)
        return rows.size * float(loss)

    @cached_property
    def is_mean(self) -> bool:
        """Whether it is a mean over the rows, so that they can be taken in parts."""
        (X, y), w = sample(self, 32), self.start("normal", 0)

        def total(rows: slice) -> Vector:
            with self.model.running(), np.errstate(all="ignore"):
                results = self.as_written(w.copy(), X[rows].copy(), y[rows].copy())
            return np.asarray(len(y[rows]) * np.append(*results))

        if len(y) < 4:
            return True
        whole, parts = total(slice(None)), total(slice(0, None, 2)) + total(slice(1, None, 2))
        return not np.abs(whole - parts).max() > 1e-6 * np.abs(whole).max()

    @cached_property
    def constant_loss(self) -> float:
        """The least loss with no weights but the biases, which is the same guess for every row."""
        from scipy.optimize import minimize  # slow to import

        f, w = self.objective(), np.zeros(self.size)

        def of_biases(biases: Vector) -> tuple[float, Vector]:
            w[self.is_bias] = biases
            loss, gradient = f.loss_grad(w)
            return loss, gradient[self.is_bias]

        with np.errstate(all="ignore"):
            least = f.loss(w)
            if self.is_bias.any() and math.isfinite(least):
                found = minimize(of_biases, w[self.is_bias], jac=True, method="L-BFGS-B", tol=1e-12)
                least = min(least, float(found.fun))
        return least


def sample(problem: Problem, rows: int) -> tuple[Matrix, Vector]:
    """At most so many of its rows, in order, and always the same ones."""
    count = len(problem.y)
    chosen = np.sort(np.random.default_rng(0).choice(count, min(count, rows), replace=False))
    return problem.X[chosen], problem.y[chosen]


def in_own_units(data: Dataset) -> Dataset:
    """Labels that are numbers, as those numbers. Words stay the numbers of their classes."""
    return data.as_numbers() if data.label.numbers else data


def from_file(path: Path) -> OwnModel:
    defined, neighbours = run_file(path, "model")
    found = {value for value in defined.values() if isinstance(value, OwnModel)}
    if len(found) != 1:
        raise InputError(
            f"{path} must hold one model, not {len(found)}: a function decorated with "
            "@gradrace.model, or a variable set to gradrace.torch_model(...)."
        )
    (model,) = found
    name = next(key for key, value in defined.items() if value is model)
    return replace(model, name=name, neighbours=neighbours)
