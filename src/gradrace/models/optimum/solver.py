"""The optimum in as few passes over X as will do. Each method gives way to a dearer one.

1. Where a Hessian is dear, do without. The penalty then bounds the gap.
2. L-BFGS, preconditioned by the Hessian of a sample of the rows.
3. Newton's method, on orthogonal columns if need be.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from gradrace.core.arrays import Vector
from gradrace.core.descent import backtrack
from gradrace.core.objective import Objective
from gradrace.core.optimum import Optimum
from gradrace.core.problem import MOST_WEIGHTS
from gradrace.core.threads import single_threaded_blas
from gradrace.core.work import solve_cost
from gradrace.datasets.matrix import dense
from gradrace.models.optimum.descent import CONVERGED, Descent
from gradrace.models.optimum.design import Design
from gradrace.models.optimum.newton import AT_REST, diagnose, solve_exactly
from gradrace.models.optimum.preconditioners import Biases, Cholesky, Standardized

DEAR = 25  # a Hessian that takes the operations of this many gradients
FEW_WEIGHTS = 1000
QUICK, TOO_SLOW = 1e10, 1e12  # operations for a QR factorization of sparse columns
MOST_UPDATES = 5000  # and a tenth as many without a penalty, where more would confirm nothing
MOST_GAP, FINE_GAP = 1e-8, 1e-12  # for a bound, which is usually far above the gap
MOST_HESSIANS = 12
DEPENDENT = 1e-10  # the share of its curvature below which a column is left to the others
ROUNDING = 1e-14  # in a gradient, for columns of unit curvature
BALANCED = 1e-20  # the squared gradient of biases that are at their best
MOST_ROUNDING = 1e-5  # in the loss, on going back from an orthogonal basis to the given columns


@dataclass(frozen=True)
class Solution:
    optimum: Optimum
    w: Vector
    losses: Vector  # at the start and after each update
    converged: bool


def least_loss(design: Design) -> Optimum:
    """To full precision, and with the redundant columns named, unless that would take long."""
    X = design.model.X
    if design.f.size > FEW_WEIGHTS and not isinstance(X, np.ndarray):
        used = np.flatnonzero(np.bincount(X.indices))
        if 0 < len(used) < design.width / 2:
            found = least_loss(design.on(X[:, used], design.l2[used]))
            return replace(found, redundant=(), collinear=tuple(used[[*found.collinear]].tolist()))
    if design.f.size > FEW_WEIGHTS or _factorizing(design) > QUICK:
        updates = MOST_UPDATES // (1 if design.is_penalized else 10)
        return minimize(design, updates, FINE_GAP).optimum
    with single_threaded_blas(), np.errstate(all="ignore"):
        return _checked(design, *solve_exactly(design))


def minimize(design: Design, most_updates: int, aim: float = MOST_GAP) -> Solution:
    """To a gap of about 1e-9, or to a bound on it of `aim`. X must be finite."""
    with single_threaded_blas(), np.errstate(all="ignore"):
        descent = Descent(design, most_updates)
        found = _without_hessian(descent, aim)
        if design.f.size > MOST_WEIGHTS:
            converged = found is not None  # no more can be asked than a vanished gradient
        else:
            if not (found and found.confirmed):
                found = _by_hessians(descent) or _exactly(descent)
                found = found and _checked(design, found, descent.w)
            converged = found is not None and found.confirmed
        optimum = found or descent.conclude("unconfirmed")
    return Solution(optimum, descent.w, np.array(descent.losses), converged)


def _without_hessian(descent: Descent, aim: float) -> Optimum | None:
    """Spend about what a Hessian would cost, if that is much. None if the gradient remains."""
    design, f, updates = descent.design, descent.f, descent.most_updates
    if f.size <= MOST_WEIGHTS:
        hessian = (f.costs.hessian + solve_cost(f.size) / f.n) / f.costs.gradient
        if hessian < DEAR and f.size <= f.n:
            return None
        updates = min(updates // 2, max(20, int(hessian / 4)))  # its operations run faster
    columns = Standardized(design)
    vanished = False
    for squared in descent.lbfgs(columns, updates):
        vanished = squared < CONVERGED * abs(descent.loss)
        # Without a penalty a small gradient proves little, and a smaller one no more.
        is_stuck = squared < ROUNDING**2 if design.is_penalized else vanished
        if is_stuck or (squared < descent.tolerance and _bound(descent, columns) < aim / 2):
            break
    if _bound(descent, columns) < MOST_GAP and _balance(descent):
        bound = _bound(descent, columns)
        if bound < MOST_GAP:
            return descent.conclude("finite", bound=bound * descent.unit)
    return descent.conclude("unconfirmed") if vanished or descent.separated else None


def _bound(descent: Descent, columns: Standardized) -> float:
    """On the gap, in the loss's unit. With a penalty it is ‖g‖² / 2 l2, if the biases are balanced.

    The least loss over the biases is strongly convex in the other weights, and has their gradient.
    """
    design = descent.design
    if not design.is_penalized:
        return (descent.loss - design.model.floor) / descent.unit
    squares = np.sum(columns.centred(descent.g) ** 2, axis=0)
    return float(np.sum(squares / design.l2, where=design.l2 > 0)) / 2 / descent.unit


def _balance(descent: Descent) -> bool:
    """Bring the biases, which no penalty bounds, to their best for the other weights."""
    steps = descent.lbfgs(Biases(descent.design), 50)
    return any(squared < BALANCED * descent.unit for squared in steps)


def _by_hessians(descent: Descent) -> Optimum | None:
    """The sample grows whenever its Hessian has not done."""
    design, f = descent.design, descent.f
    stride = int(np.clip(f.n // max(1500, 3 * f.size), 1, 16))
    if stride > 2 and len(descent.losses) == 1:
        _start_from_sample(descent, _every(stride, f))
    for _ in range(MOST_HESSIANS):
        measured_at, H = descent.w, _every(stride, f).hessian(descent.w)
        if not (np.isfinite(H).all() and H.any()):
            return None
        cholesky = Cholesky(design, H, DEPENDENT)
        explained = cholesky.unexplained(descent.g) < ROUNDING
        if not explained and stride == 1:
            return None
        decrements = descent.lbfgs(cholesky, 8 + f.size // 20)
        settled = explained and any(squared < descent.tolerance for squared in decrements)
        if descent.separated:
            return descent.conclude("separable")
        if settled and np.abs(design.scores(descent.w - measured_at, stride)).max() > 1:
            continue  # the curvature has changed too much to vouch for the result
        if settled and cholesky.unexplained(descent.g) < ROUNDING:
            step = cholesky.step(descent.g)
            decrement = math.sqrt(abs(descent.g @ step))
            if stride == 1:
                kind = diagnose(descent, step)[0]
                return descent.conclude(kind, decrement) if kind else None
            if stride * np.abs(design.scores(step, stride)).max() < AT_REST:
                return descent.conclude("finite", decrement)
        if descent.spent:
            return None
        stride = max(1, stride // 4)
    return None


def _every(stride: int, f: Objective) -> Objective:
    return f._replace(batch=f.batch[::stride].copy())


def _start_from_sample(descent: Descent, sample: Objective) -> None:
    """A few Newton steps on the sample do the work of as many on all rows."""
    w = descent.w
    loss, g = sample.loss_grad(w)
    for _ in range(5):
        step = Cholesky(descent.design, sample.hessian(w), DEPENDENT).step(g)
        decrement = g @ step
        w, loss, g = backtrack(sample, w, loss, g, step, 1.0)
        if decrement < sample.size / len(sample.batch):  # the rest is the sample's noise
            break
    loss, g = descent.f.loss_grad(w)
    if loss < descent.loss and not descent.spent:
        descent.move(w, loss, g)


def _exactly(descent: Descent) -> Optimum | None:
    if descent.spent or _factorizing(descent.design) > TOO_SLOW:
        return None
    optimum, w = solve_exactly(descent.design.written_out())
    loss, g = descent.f.loss_grad(w)
    if loss < descent.loss:
        descent.move(w, loss, g)
    is_kept = descent.separated or abs(loss - optimum.loss) < MOST_ROUNDING
    return optimum if is_kept else descent.conclude("unconfirmed", optimum.decrement or 0.0)


def _checked(design: Design, optimum: Optimum, w: Vector) -> Optimum:
    """In a softmax's Hessian, the rounding of a far outlier's terms can hide the other rows.

    The gradient then is not small beside most of the values in that column.
    """
    if not design.is_softmax or optimum.kind == "separable":
        return optimum
    X = design.model.X
    sample = np.abs(dense(X[:: 1 + X.shape[0] // 1000]))
    slopes = np.abs(design.f.grad(w)).reshape(-1, design.width).max(axis=0)[: X.shape[1]]
    dwarfed = np.sum((sample > 0) & (sample < 1e4 * slopes), axis=0)
    is_hidden = (dwarfed > 0.9 * np.count_nonzero(sample, axis=0)).any()
    return replace(optimum, kind="unconfirmed") if is_hidden else optimum


def _factorizing(design: Design) -> float:
    """The operations of a QR factorization, where that costs far more than a Hessian."""
    return 2.0 * len(design.model.y) * design.width**2 if design.model.is_sparse else 0.0
