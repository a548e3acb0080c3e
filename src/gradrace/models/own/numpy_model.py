"""`@gradrace.model`: the user's function of (w, X, y), or of w alone."""

import functools
import inspect
import logging
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gradrace.compile.jit import Entry, compile_entry, jitable, jitable_copy, why_refused
from gradrace.compile.shipping import with_neighbours
from gradrace.core.arrays import Flags, Matrix, Rows, Vector
from gradrace.core.data import CACHED, Data
from gradrace.core.kernel import SIGNATURE, Kernel, ReadyKernel
from gradrace.core.objective import Objective
from gradrace.core.optimum import Optimum
from gradrace.core.problem import Problem
from gradrace.datasets import Dataset
from gradrace.errors import InputError
from gradrace.models.landscape import FixedStart, Landscape
from gradrace.models.linear import LinearModel
from gradrace.models.own.base import Location, OwnModel, OwnProblem, in_own_units
from gradrace.settings import checks

DECORATOR = "@gradrace.model"
LEAST_BLOCK = 256  # rows
log = logging.getLogger("gradrace")


def model(function: Any = None, *, start: Any = None, optimum: float | None = None) -> Any:
    """Make a model of the decorated function, which returns a loss and its gradient.

    It takes (w, X, y), and gives means over those rows. Or it takes w alone, and has no data.
    `start` is where every run starts. Without it, there is a weight for each column.
    `optimum` is the least loss, if it is known.
    """
    if function is None:
        return functools.partial(model, start=start, optimum=optimum)
    function = getattr(function, "py_func", function)  # it may have Numba's decorator already
    if not inspect.isfunction(function):
        raise InputError(f"{DECORATOR} goes on a plain function, and its options are keywords.")
    name = function.__name__.strip("<>")
    parameters = inspect.signature(function).parameters.values()
    required = sum(each.default is each.empty for each in parameters)
    if required not in (1, 3):
        raise InputError(f"{name} must take (w, X, y), or w alone if it has no data.")
    if required == 1 and start is None:
        raise InputError(f"{name} has no data, so it needs a start: {DECORATOR}(start=[1, 2]).")
    return NumpyModel(
        name,
        Location.of(function),
        function,
        takes_data=required == 3,
        start=None if start is None else _weights(start),
        optimum=None if optimum is None else checks.finite("optimum", optimum),
    )


def _weights(start: object) -> tuple[float, ...]:
    weights = np.atleast_1d(np.asarray(start, dtype=object))
    if weights.ndim != 1 or not weights.size:
        raise InputError(f"start must be a flat list of weights, not of the shape {weights.shape}.")
    return tuple(checks.finite("each weight in start", weight) for weight in weights)


@dataclass(frozen=True, eq=False, repr=False)
class NumpyModel(OwnModel):
    function: Callable[..., Any]
    takes_data: bool
    start: tuple[float, ...] | None
    optimum: float | None

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)

    def on(self, data: Dataset) -> tuple[Problem, Dataset]:
        data = in_own_units(data).dense()
        kind = NoData if not self.takes_data else PerColumn if self.start is None else FromStart
        fingerprint = self.fingerprint(self.function, self.start, self.optimum)
        return kind(data.X, data.y, self, fingerprint, classes=len(data.classes)), data


@dataclass(frozen=True, eq=False)
class NumpyProblem(OwnProblem):
    model: NumpyModel

    def as_written(self, w: Vector, X: Matrix, y: Vector, with_gradient: bool = True) -> Any:
        arguments = (w, X, y) if self.model.takes_data else (w,)
        if not self.model.neighbours:
            return self.model.function(*arguments)
        with with_neighbours(self.model):
            return self.model.function(*arguments)

    @cached_property
    def kernel(self) -> Kernel:
        """A mean over rows is taken in blocks, so that their copies stay in the cache."""
        rows, columns = self.X.shape
        block = min(rows, max(LEAST_BLOCK, CACHED // columns)) if self.is_mean else rows
        entry = _compiled(self.model, self.fingerprint)
        if entry is None:
            return ReadyKernel(self.in_python)
        return ReadyKernel(entry, scratch=block * columns)

    def objective(self, l2: float = 0.0, solves: bool = False) -> Objective:
        f = super().objective(l2, solves)
        return f if self.is_mean else f._replace(shared_kernel=Entry(0))

    def optimum(self, l2: float) -> Optimum | None:
        return None if l2 or self.model.optimum is None else Optimum(self.model.optimum, "known")


class PerColumn(NumpyProblem, LinearModel):
    """It starts as a linear model does, and a column of ones has its bias."""

    def trivial_loss(self, l2: float) -> float:
        return self.constant_loss

    def parameters(self, w: Vector) -> list[Matrix]:
        return [w]


@dataclass(frozen=True, eq=False)
class FromStart(NumpyProblem, FixedStart):
    @cached_property
    def usual_start(self) -> Vector:
        return np.array(self.model.start)

    @cached_property
    def is_bias(self) -> Flags:
        is_ones = np.asarray((self.X == 1).all(axis=0))
        return is_ones if is_ones.size == self.size else np.zeros(self.size, bool)


class NoData(FromStart, Landscape):
    pass


@functools.lru_cache
def _compiled(model: NumpyModel, fingerprint: str) -> Entry | None:
    """Anew for each fingerprint, since Numba freezes the helpers and constants that it finds."""
    try:
        return compile_entry(_kernel(model), SIGNATURE)
    except Exception as error:  # Numba refuses code with errors of many kinds
        reason = why_refused(error, model.location.file)
        log.warning("%s runs uncompiled, and slowly: %s.", model.name, reason)
        return None


def _kernel(model: NumpyModel) -> Callable[..., float]:
    function, takes_data = jitable_copy(model.function, checked=True), model.takes_data
    failed = f"{model.location}: {model.name} raised an error in a run."

    def kernel(
        data: Data,
        rows: Rows,
        scratch: Vector,
        w: Vector,
        v: Vector,
        g: Vector,
        H: Matrix,
        with_loss: bool,
    ) -> float:
        total, columns = 0.0, data.X.shape[1]
        for first in range(0, rows.size, scratch.size // columns):
            block = rows[first : first + scratch.size // columns]
            X, y = _copied(data, block, scratch)
            try:
                if takes_data:
                    loss, gradient = function(w.copy(), X, y)
                else:
                    loss, gradient = function(w.copy())
            except Exception:
                if math.isfinite(w @ w):
                    raise InputError(failed)  # noqa: B904 (Numba has no `from`)
                g[:] = math.nan
                return math.nan
            total += block.size * loss
            for i in range(g.size):
                g[i] += block.size * gradient[i]
        return total

    return kernel


@jitable()
def _copied(data: Data, rows: Rows, room: Vector) -> tuple[Matrix, Vector]:
    """The user's function may change what it is given."""
    X, y = room[: rows.size * data.X.shape[1]].reshape((rows.size, -1)), np.empty(rows.size)
    for i, row in enumerate(rows):
        source, target, y[i] = data.X[row], X[i], data.y[row]
        for j in range(source.size):
            target[j] = source[j]
    return X, y
