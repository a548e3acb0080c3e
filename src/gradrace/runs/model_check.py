"""A model's derivatives are checked on a sample of rows before any run, unless it is a kernel."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradrace.compile.user_file import blame
from gradrace.core.arrays import Matrix, Vector
from gradrace.core.kernel import NumPyKernel
from gradrace.core.problem import Problem
from gradrace.errors import InputError
from gradrace.models.own.base import Location, OwnProblem, sample
from gradrace.runs.derivatives import Fault, Function, find_fault

# A dearer model is checked on fewer rows, and with its weights in fewer groups.
OPERATIONS = 2e8
ROWS, GROUPS = (16, 256), (4, 64)
log = logging.getLogger("gradrace")


@dataclass(frozen=True)
class Written:
    """A function of (w, X, y), and where to find it."""

    function: Callable[..., Any]
    name: str
    location: Location
    settings: tuple[float, ...] = ()

    def __call__(self, w: Vector, X: Matrix, y: Vector) -> Any:
        try:
            return self.function(w.copy(), X.copy(), y.copy(), *self.settings)
        except Exception as error:
            raise blame(error, *self.location) from error

    def fault(self, words: str) -> InputError:
        return InputError(f"{self.location}: {self.name} {words}")


def check_model(problem: Problem) -> None:
    """Raise InputError, with the line, if a function fails or is not the derivative of the last."""
    if isinstance(problem, OwnProblem):
        _check(problem, Written(problem.as_written, problem.model.name, problem.model.location))
        if not problem.is_mean:
            log.warning(
                "%s is not a mean over the rows, so a batch does not estimate the whole loss.",
                problem.model.name,
            )
    elif isinstance(kernel := problem.kernel, NumPyKernel):
        written = (Written(f, f.__name__, Location.of(f), kernel.settings) for f in kernel.written)
        _check(problem, *written)


@np.errstate(all="ignore")
def _check(problem: Problem, loss_grad: Written, hessian: Written | None = None) -> None:
    w, calls = problem.start("normal", 0), OPERATIONS / problem.costs.gradient / 8
    X, y = sample(problem, int(np.clip(calls / GROUPS[1], *ROWS)))
    groups = int(np.clip(calls / len(y), *GROUPS))
    _check_results(loss_grad, w, X, y)

    def first(at: Vector) -> tuple[float, Vector]:
        loss, gradient = loss_grad(at, X, y)
        return float(loss), np.array(gradient, np.float64)

    if fault := _find(first, w, X, groups):
        raise loss_grad.fault(
            f"gives a gradient that is not that of its loss. At one point it gives "
            f"{fault.claimed:.6g} for w[{fault.weight}], where the slope is {fault.measured:.6g}."
        )
    if hessian is None:
        return
    if np.shape(hessian(w, X, y)) != (w.size, w.size):
        raise hessian.fault(f"must return a matrix of the shape {(w.size, w.size)}.")
    mix = np.random.default_rng(0).standard_normal(w.size)
    if _find(lambda at: (float(mix @ first(at)[1]), mix @ hessian(at, X, y)), w, X, GROUPS[0]):
        raise hessian.fault("is not the derivative of the gradient.")


def _check_results(loss_grad: Written, w: Vector, X: Matrix, y: Vector) -> None:
    def numbers() -> Vector:
        results = loss_grad(w, X, y)
        try:
            loss, gradient = (np.array(each, np.float64) for each in results)
            if (loss.shape, gradient.shape) == ((), w.shape):
                return np.append(loss, gradient)
        except (TypeError, ValueError, RuntimeError):
            pass
        raise loss_grad.fault(f"must return a loss, and a gradient of the shape {w.shape}.")

    once = numbers()
    if not np.isfinite(once).all():
        raise loss_grad.fault("is not finite at the starting weights. Give it another start.")
    if not np.allclose(once, numbers(), rtol=1e-12, atol=0):
        raise loss_grad.fault(
            "gives other numbers when it is called again with the same weights. It must keep no "
            "state and draw no random numbers."
        )


def _find(function: Function, start: Vector, X: Matrix, groups: int) -> Fault | None:
    """Near the start, and so far from it that scores are of order 1 and other branches run."""

    def where_defined(w: Vector) -> tuple[float, Vector]:
        try:
            return function(w)
        except InputError as error:
            if not isinstance(error.__cause__, ArithmeticError | ValueError):
                raise
            return np.nan, w

    largest = np.abs(X).max(axis=0 if X.shape[1] == start.size else None)
    unit = 2 / np.sqrt(X.shape[1]) / np.where(largest > 0, largest, 1)
    near, far = np.where(start, np.abs(start) / 10, unit / 100), np.maximum(np.abs(start), unit)
    faults = (find_fault(where_defined, start, spread, groups) for spread in (far, near))
    return next(filter(None, faults), None)
