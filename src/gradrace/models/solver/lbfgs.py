"""The weights of logistic regression at its optimum, in as few passes over X as will do.

This is L-BFGS, preconditioned by the Hessian of a sample of the rows. Wide data, whose Hessian is
dear, first tries a low-rank estimate of it. What neither settles is solved exactly.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradrace.core.arrays import Matrix, Vector
from gradrace.core.data import data_of
from gradrace.core.descent import backtrack, two_loop
from gradrace.core.objective import Objective
from gradrace.core.problem import MOST_WEIGHTS
from gradrace.core.threads import single_threaded_blas
from gradrace.models.kernels.products import scores, with_ones
from gradrace.models.logistic import Logistic, separated
from gradrace.models.optimum.newton import CONVERGED, diagnose, solve_exactly
from gradrace.models.solver.preconditioners import Cholesky, LowRank, Preconditioner

WIDE = 100  # columns
MEMORY = 10  # of L-BFGS
MOST_HESSIANS = 12
SEPARATED = 1e-4  # the loss at which to stop where it has no floor but 0
MOST_ROUNDING = 1e-5  # in the loss, on going back from an orthogonal basis to the given columns
MOST_GAP = 1e-7  # for a bound on the gap, which is usually far above it


@dataclass(frozen=True)
class Solution:
    w: Vector  # the intercept, if there is one, is last
    losses: Vector  # at the start and after each update
    converged: bool


def minimize(X: Matrix, y: Vector, l2: float, intercept: bool, most_updates: int) -> Solution:
    """X must be finite, and y must have both classes. The intercept costs no copy of X."""
    size = X.shape[1] + intercept
    data = data_of(X, y)._replace(intercept=intercept)
    f = Logistic(X, y).objective(solves=True)._replace(data=data, batch=data.every, size=size)
    if l2:
        f = f._replace(penalty=np.where(np.arange(size) < X.shape[1], l2, 0.0))
    start = np.zeros(size)
    if intercept:
        start[-1] = math.log(y.mean() / (1 - y.mean()))
    with single_threaded_blas(), np.errstate(all="ignore"):
        descent = Descent(f, start, most_updates)
        converged = (size > min(WIDE, len(y)) and _without_hessian(descent, l2)) or (
            size <= MOST_WEIGHTS and (_by_hessians(descent) or _exactly(descent))
        )
    return Solution(descent.w, np.array(descent.losses), converged)


class Descent:
    """The weights so far, with their loss and gradient."""

    def __init__(self, f: Objective, w: Vector, most_updates: int) -> None:
        self.f, self.w, self.most_updates = f, w, most_updates
        loss, self.g = f.loss_grad(w)
        self.losses = [loss]

    @property
    def spent(self) -> bool:
        return len(self.losses) > self.most_updates

    @property
    def separated(self) -> bool:
        enough = min(SEPARATED, separated(self.f.n))
        return not self.f.penalty.size and self.losses[-1] < enough

    def move(self, w: Vector, loss: float, g: Vector) -> None:
        self.w, self.g = w, g
        self.losses.append(loss)

    def lbfgs(self, preconditioner: Preconditioner, updates: int) -> Iterator[float]:
        """Yield the squared norm of the preconditioned gradient: now, and after each update."""
        g = preconditioner.to_gradient(self.g)
        v, (S, Y) = np.zeros(len(g)), np.zeros((2, MEMORY, len(g)))
        f: Any = Preconditioned(self.f, self.w, preconditioner)
        yield float(g @ g)
        for t in range(updates):
            if self.spent or self.separated:
                return
            direction = two_loop(g, S, Y, t)
            moved, loss, g_moved = backtrack(f, v, self.losses[-1], g, direction, 1.0)
            if moved is v:  # the line search found nothing
                return
            S[t % MEMORY], Y[t % MEMORY] = moved - v, g_moved - g
            v, g = moved, g_moved
            self.move(f.w, loss, f.g)
            yield float(g @ g)


class Preconditioned:
    """The objective in the new variables. It keeps the last w and g."""

    def __init__(self, f: Objective, origin: Vector, preconditioner: Preconditioner) -> None:
        self.f, self.origin, self.preconditioner = f, origin, preconditioner

    def loss_grad(self, v: Vector) -> tuple[float, Vector]:
        self.w = self.origin + self.preconditioner.to_weights(v)
        loss, self.g = self.f.loss_grad(self.w)
        return loss, self.preconditioner.to_gradient(self.g)


def _without_hessian(descent: Descent, l2: float) -> bool:
    """Spend about what a Hessian would cost. Return whether that reached the optimum."""
    f, low_rank = descent.f, LowRank(descent.f, l2)
    too_wide = f.size > MOST_WEIGHTS
    for squared in descent.lbfgs(low_rank, descent.most_updates if too_wide else 20 + f.size // 8):
        if squared < CONVERGED and not l2:
            return too_wide  # a small gradient proves little, so a Hessian confirms it if one can
        # The penalty's curvature alone bounds the gap.
        if squared < CONVERGED and np.sum(low_rank.centred(descent.g) ** 2) / (2 * l2) < MOST_GAP:
            return True
    return descent.separated


def _by_hessians(descent: Descent) -> bool:
    """The sample grows whenever its Hessian has not done. Return whether one did."""
    f = descent.f
    stride = int(np.clip(f.n // max(1500, 3 * f.size), 1, 16))
    sample = _every(stride, f)
    if stride > 2 and len(descent.losses) == 1:
        _start_from_sample(descent, sample)
    for _ in range(MOST_HESSIANS):
        measured_at, H = descent.w, sample.hessian(descent.w)
        if not (np.isfinite(H).all() and H.any()):
            return False
        cholesky = Cholesky(H)
        explained = cholesky.explains(descent.g)
        if not explained and stride == 1:
            return False
        decrements = descent.lbfgs(cholesky, 8 + f.size // 20)
        settled = explained and any(squared < CONVERGED for squared in decrements)
        if descent.separated:
            return True
        if settled and np.abs(scores(f.data.X[::stride], descent.w - measured_at)).max() > 1:
            continue  # the curvature has changed too much to vouch for the result
        if settled and cholesky.explains(descent.g):
            step = cholesky.to_weights(cholesky.to_gradient(descent.g))
            if stride == 1:
                is_separated = descent.losses[-1] < separated(f.n)
                return diagnose(f, descent.w, step, is_separated) is not None
            if (
                stride * np.abs(scores(f.data.X[::stride], step)).max() < 0.1
            ):  # no row is running away
                return True
        if descent.spent:
            return False
        stride = max(1, stride // 4)
        sample = _every(stride, f)
    return False


def _every(stride: int, f: Objective) -> Objective:
    return f._replace(batch=f.batch[::stride].copy())


def _start_from_sample(descent: Descent, sample: Objective) -> None:
    """A few Newton steps on the sample do the work of as many on all rows."""
    w = descent.w
    loss, g = sample.loss_grad(w)
    for _ in range(5):
        step = sample.solve(sample.hessian(w), g)
        decrement = g @ step
        w, loss, g = backtrack(sample, w, loss, g, step, 1.0)
        if decrement < sample.size / len(sample.rows):  # the rest is the sample's noise
            break
    loss, g = descent.f.loss_grad(w)
    if loss < descent.losses[-1] and not descent.spent:
        descent.move(w, loss, g)


def _exactly(descent: Descent) -> bool:
    f = descent.f
    if descent.spent:
        return False
    X = with_ones(f.data.X) if f.data.intercept else f.data.X
    optimum, w = solve_exactly(Logistic(X, f.data.y), f.penalty, separated(f.n))
    loss, g = f.loss_grad(w)
    if loss < descent.losses[-1]:
        descent.move(w, loss, g)
    return optimum.confirmed and abs(loss - optimum.loss) < MOST_ROUNDING
