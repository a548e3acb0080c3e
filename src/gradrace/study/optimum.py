"""The least loss that any optimizer could reach, found apart from every run, with its evidence."""

import math
from dataclasses import dataclass

import numpy as np

from gradrace.core.arrays import Matrix
from gradrace.core.job import single_threaded_blas
from gradrace.core.problem import MOST_COLUMNS, Problem
from gradrace.core.rules import backtrack

CONVERGED = 1e-9  # squared Newton decrement, about twice the gap that is left


@dataclass(frozen=True)
class Optimum:
    loss: float
    # finite; separable or partly separable (the loss is then an infimum); unconfirmed; or bound
    kind: str = "bound"
    gradient_norm: float | None = None
    decrement: float | None = None
    redundant: tuple[int, ...] = ()  # columns that are combinations of those before them

    def describe(self) -> str:
        if self.kind == "bound":
            return "The optimum of this model is not computed. Gaps are to the lower bound, 0."
        evidence = f"gradient norm {self.gradient_norm:.0e}, Newton decrement {self.decrement:.0e}"
        if self.kind == "finite":
            return f"The optimum is {self.loss:.8f} ({evidence})."
        if self.kind == "unconfirmed":
            return f"The optimum is at most {self.loss:.8f}, but is not confirmed ({evidence})."
        return (
            f"The data is {self.kind}, so no finite optimum exists: the weights grow without end "
            f"as the loss nears its infimum, {self.loss:.8f} ({evidence}). "
            "Set l2, say l2=0.001, for a finite optimum."
        )


def find_optimum(problem: Problem, l2: float = 0.0) -> Optimum:
    """Newton's method with a line search, from zero until the decrement vanishes."""
    if problem.hidden or problem.size > MOST_COLUMNS:
        return Optimum(0.0)
    f, w = problem.objective(l2, second_order=True), np.zeros(problem.size)
    with single_threaded_blas(), np.errstate(all="ignore"):
        loss, g = f.loss_grad(w)
        H = f.hessian(w)
        redundant = _redundant(H - np.diag(f.penalty) if l2 else H, problem.is_bias)
        settled = 0  # two steps more take a finite optimum to full precision
        for _ in range(200):
            step = f.solve(H, g)
            squared = max(float(g @ step), 0.0)
            settled += squared < CONVERGED
            if settled == 3 or not math.isfinite(squared):
                break
            w, loss, g = backtrack(f, w, loss, g, step, 1.0)
            H = f.hessian(w)
        # Along a separating direction the loss is flat, yet each step still adds 1 to some scores.
        running_away = np.abs(problem.X @ step).max() > 0.1
    kind = "unconfirmed" if settled < 3 else "partly separable" if running_away else "finite"
    if not l2 and loss * len(problem.y) < math.log(2):  # one misplaced row would cost ln 2
        kind, loss = "separable", 0.0
    return Optimum(loss, kind, float(np.linalg.norm(g)), math.sqrt(squared), redundant)


def _redundant(gram: Matrix, is_bias: np.typing.NDArray[np.bool_]) -> tuple[int, ...]:
    """By Cholesky in the columns' order, the bias first: those that leave nothing to factor."""
    order = np.argsort(~is_bias, kind="stable")
    gram, factor, found = gram[np.ix_(order, order)], np.zeros_like(gram), []
    for j in range(len(gram)):
        left = gram[j, j:] - factor[:j, j] @ factor[:j, j:]
        if left[0] > 1e-10 * gram[j, j]:
            factor[j, j:] = left / math.sqrt(left[0])
        else:
            found.append(int(order[j]))
    return tuple(sorted(found))
