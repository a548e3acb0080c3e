"""The weights of logistic regression at its optimum, in as few passes over X as will do.

This is L-BFGS, preconditioned by the Hessian of a sample of the rows. Wide data, whose Hessian is
dear, first tries the columns' variances in its place. What neither settles is solved exactly.
"""

import math
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy.linalg import lapack

from gradrace.core import rules
from gradrace.core.arrays import Matrix, Vector
from gradrace.core.job import single_threaded_blas
from gradrace.core.logistic import new_scratch, scores, with_ones
from gradrace.core.objective import Objective
from gradrace.core.problem import MOST_COLUMNS, Problem
from gradrace.study.optimum import CONVERGED, diagnose, solve_exactly

WIDE = 100  # columns
MEMORY = 10  # of L-BFGS
MOST_HESSIANS = 12
SEPARATED = 1e-4  # the loss at which to stop where it has no floor but 0
DEPENDENT = 1e-10  # the share of its curvature below which a column is left to the others
ROUNDING = 1e-14  # in a gradient, for columns of unit curvature


@dataclass(frozen=True)
class Solution:
    w: Vector  # the intercept, if there is one, is last
    losses: Vector  # at the start and after each update
    converged: bool


def minimize(X: Matrix, y: Vector, l2: float, intercept: bool, most_updates: int) -> Solution:
    """X must be finite, and y must have both classes. The intercept costs no copy of X."""
    size = X.shape[1] + intercept
    problem = Problem(X, y, reused=False)
    f = problem.objective(second_order=True)._replace(size=size, scratch=new_scratch(size))
    if l2:
        f = f._replace(penalty=np.where(np.arange(size) < X.shape[1], l2, 0.0))
    start = np.zeros(size)
    if intercept:
        start[-1] = math.log(y.mean() / (1 - y.mean()))
    with single_threaded_blas(), np.errstate(all="ignore"):
        descent = Descent(f, start, most_updates)
        converged = (size > min(WIDE, len(y)) and _by_variances(descent, l2)) or (
            size <= MOST_COLUMNS and (_by_hessians(descent) or _exactly(descent))
        )
    return Solution(descent.w, np.array(descent.losses), converged)


class Preconditioner(Protocol):
    """A change of variables, w = T v, that brings the Hessian near the identity."""

    def to_weights(self, v: Vector) -> Vector:
        """T v"""

    def to_gradient(self, g: Vector) -> Vector:
        """Tᵀ g"""


class Variances:
    """Standardizes the columns, in effect."""

    def __init__(self, f: Objective, l2: float) -> None:
        rows, columns = f.X.shape
        self.has_intercept = f.size > columns
        squares = np.einsum("ij,ij->j", f.X, f.X) / rows
        self.means = np.ones(rows) @ f.X / rows if self.has_intercept else np.zeros(columns)
        variances = np.maximum(squares - self.means**2, 1e-14 * squares)
        curvature = f.y.mean() * (1 - f.y.mean())
        diagonal = np.append(curvature * variances + l2, curvature)[: f.size]
        self.scale = 1 / np.sqrt(np.where(diagonal > 0, diagonal, 1.0))

    def to_weights(self, v: Vector) -> Vector:
        w = self.scale * v
        if self.has_intercept:
            w[-1] -= self.means @ w[:-1]
        return w

    def to_gradient(self, g: Vector) -> Vector:
        return self.scale * self.centred(g)

    def centred(self, g: Vector) -> Vector:
        """The gradient as it would be if the columns were centred."""
        return np.append(g[:-1] - self.means * g[-1], g[-1]) if self.has_intercept else g


class Cholesky:
    """Of a Hessian, with pivoting. The weights of dependent columns stay where they are."""

    def __init__(self, H: Matrix) -> None:
        self.unseen = np.diag(H) == 0
        self.scale = 1 / np.sqrt(np.where(self.unseen, 1.0, np.diag(H)))
        unit = H * self.scale * self.scale[:, None]
        factor, pivots, rank, _ = lapack.dpstrf(unit.T, tol=DEPENDENT, lower=True, overwrite_a=True)
        self.kept, self.dependent = np.split(pivots - 1, [rank])
        self.triangle, self.rest = np.asfortranarray(factor[:rank, :rank]), factor[rank:, :rank]

    def to_weights(self, v: Vector) -> Vector:
        w = np.zeros(len(self.scale))
        w[self.kept] = lapack.dtrtrs(self.triangle, v, lower=True, trans=1)[0]
        return self.scale * w

    def to_gradient(self, g: Vector) -> Vector:
        return np.asarray(lapack.dtrtrs(self.triangle, (self.scale * g)[self.kept], lower=True)[0])

    def explains(self, g: Vector) -> bool:
        """Whether the dependent columns are redundant, and so have no gradient of their own."""
        own = (self.scale * g)[self.dependent] - self.rest @ self.to_gradient(g)
        return bool((np.abs(own) < ROUNDING).all() and not g[self.unseen].any())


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
        """One misplaced row would cost ln 2."""
        enough = min(SEPARATED, math.log(2) / len(self.f.y))
        return not self.f.penalty.size and self.losses[-1] < enough

    def move(self, w: Vector, loss: float, g: Vector) -> None:
        self.w, self.g = w, g
        self.losses.append(loss)

    def lbfgs(self, preconditioner: Preconditioner, tolerance: float, updates: int) -> bool:
        """Return whether the squared gradient, preconditioned, fell below the tolerance."""
        g = preconditioner.to_gradient(self.g)
        v, (S, Y) = np.zeros(len(g)), np.zeros((2, MEMORY, len(g)))
        f: Any = Preconditioned(self.f, self.w, preconditioner)
        for t in range(2, 2 + updates):  # at t = 1 the rule would find this gradient again
            if g @ g < tolerance or self.spent or self.separated:
                break
            moved, loss, g, S, Y = rules.lbfgs(f, v, t, self.losses[-1], g, S, Y, 1.0)
            if moved is v:  # the line search found nothing
                break
            v = moved
            self.move(f.w, loss, f.g)
        return bool(g @ g < tolerance)


class Preconditioned:
    """What `rules.lbfgs` asks of an objective, in the new variables. It keeps the last w and g."""

    sampled = False

    def __init__(self, f: Objective, origin: Vector, preconditioner: Preconditioner) -> None:
        self.f, self.origin, self.preconditioner = f, origin, preconditioner

    def loss_grad(self, v: Vector) -> tuple[float, Vector]:
        self.w = self.origin + self.preconditioner.to_weights(v)
        loss, self.g = self.f.loss_grad(self.w)
        return loss, self.preconditioner.to_gradient(self.g)


def _by_variances(descent: Descent, l2: float) -> bool:
    """Spend about what a Hessian would cost. Return whether that reached the optimum."""
    f, variances = descent.f, Variances(descent.f, l2)
    updates = 20 + f.size // 8 if f.size <= MOST_COLUMNS else descent.most_updates
    for tolerance in CONVERGED * 0.1 ** np.arange(8):
        if not descent.lbfgs(variances, tolerance, updates):
            break
        if not l2:  # a small gradient proves nothing, but wider data can give no other evidence
            return f.size > MOST_COLUMNS
        # The penalty's curvature alone bounds the gap by ‖g‖² / (2 l2).
        if np.sum(variances.centred(descent.g) ** 2) / l2 < 10 * CONVERGED:
            return True
    return descent.separated


def _by_hessians(descent: Descent) -> bool:
    """The sample grows whenever its Hessian has not done. Return whether one did."""
    f = descent.f
    stride = int(np.clip(len(f.y) // max(2000, 4 * f.size), 1, 16))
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
        settled = explained and descent.lbfgs(cholesky, CONVERGED, 8 + f.size // 20)
        if descent.separated:
            return True
        if settled and np.abs(scores(sample.X, descent.w - measured_at)).max() > 1:
            continue  # the curvature has changed too much to vouch for the result
        if settled and cholesky.explains(descent.g):
            step = cholesky.to_weights(cholesky.to_gradient(descent.g))
            if stride == 1:
                return diagnose(f, descent.w, descent.losses[-1], step) is not None
            if stride * np.abs(scores(sample.X, step)).max() < 0.1:  # no row is running away
                return True
        if descent.spent:
            return False
        stride = max(1, stride // 4)
        sample = _every(stride, f)
    return False


def _every(stride: int, f: Objective) -> Objective:
    return f._replace(X=np.ascontiguousarray(f.X[::stride]), y=np.ascontiguousarray(f.y[::stride]))


def _start_from_sample(descent: Descent, sample: Objective) -> None:
    """A few Newton steps on the sample do the work of as many on all rows."""
    w = descent.w
    loss, g = sample.loss_grad(w)
    for _ in range(5):
        step = sample.solve(sample.hessian(w), g)
        decrement = g @ step
        w, loss, g = rules.backtrack(sample, w, loss, g, step, 1.0)
        if decrement < sample.size / len(sample.y):  # the rest is the sample's noise
            break
    loss, g = descent.f.loss_grad(w)
    if loss < descent.losses[-1] and not descent.spent:
        descent.move(w, loss, g)


def _exactly(descent: Descent) -> bool:
    f = descent.f
    if descent.spent:
        return False
    X = with_ones(f.X) if f.size > f.X.shape[1] else f.X
    optimum, w = solve_exactly(Problem(X, f.y), f.penalty)
    loss, g = f.loss_grad(w)
    if loss < descent.losses[-1]:
        descent.move(w, loss, g)
    return optimum.confirmed
