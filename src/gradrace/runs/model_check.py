"""A model written in NumPy is checked on a few rows before any run."""

from collections.abc import Callable

import numpy as np

from gradrace.compile.user_file import blame
from gradrace.core.arrays import Matrix, Vector
from gradrace.core.problem import Problem
from gradrace.errors import InputError

ROWS = 64
DIRECTIONS = 3
STEP = 1e-4  # of the starting weights' own size
TOLERANCE = 1e-3


def check_model(problem: Problem) -> None:
    """Raise InputError, with the line, if a function fails or is not the derivative of the last."""
    if not (functions := problem.kernel.functions):
        return
    stride = slice(None, None, 1 + len(problem.y) // ROWS)
    X, y, w = problem.X[stride].copy(), problem.y[stride].copy(), problem.start("normal", 0)

    def call(function: Callable[..., object], at: Vector) -> object:
        try:
            return function(at, X, y, *problem.kernel.settings)
        except Exception as error:
            code = function.__code__
            raise blame(error, code.co_filename, code.co_firstlineno) from error

    def loss_grad(at: Vector) -> tuple[Matrix, Vector]:
        results = call(functions[0], at)
        if not isinstance(results, tuple) or [*map(np.shape, results)] != [(), w.shape]:
            raise _fault(functions[0], f"must return a loss, and a gradient of the shape {w.shape}")
        return np.asarray(results[0]), np.asarray(results[1])

    if not _is_derivative(loss_grad(w)[1], lambda at: loss_grad(at)[0], problem):
        raise _fault(functions[0], "gives a gradient that is not that of its loss")
    for hessian in functions[1:]:
        H = np.asarray(call(hessian, w))
        if H.shape != (w.size, w.size):
            raise _fault(hessian, f"must return a matrix of the shape {(w.size, w.size)}")
        if not _is_derivative(H, lambda at: loss_grad(at)[1], problem):
            raise _fault(hessian, "is not the derivative of the gradient")


def _is_derivative(derivative: Matrix, of: Callable[[Vector], Matrix], problem: Problem) -> bool:
    """By central differences. Most directions must agree, since one may cross a kink."""
    w, agreed = problem.start("normal", 0), 0
    for seed in range(1, DIRECTIONS + 1):
        step = STEP * problem.start("normal", seed)
        measured, claimed = (of(w + step) - of(w - step)) / 2, derivative @ step
        rounding = 1e-14 * np.abs(of(w)).max()
        agreed += np.abs(measured - claimed).max() <= TOLERANCE * np.abs(measured).max() + rounding
    return bool(2 * agreed > DIRECTIONS)


def _fault(function: Callable[..., object], words: str) -> InputError:
    code = function.__code__
    return InputError(
        f"{code.co_filename}, line {code.co_firstlineno}: {function.__name__} {words}. "
        "Each result is a mean over the rows."
    )
