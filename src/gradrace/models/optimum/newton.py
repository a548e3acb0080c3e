"""The optimum to full precision, by Newton's method on columns whose Hessian can be trusted."""

import math
from dataclasses import replace

import numpy as np

from gradrace.core.arrays import Flags, Matrix, Vector
from gradrace.core.optimum import Kind, Optimum
from gradrace.core.solve import DEPENDENT
from gradrace.models.optimum.basis import Columns, is_well_conditioned
from gradrace.models.optimum.descent import Descent
from gradrace.models.optimum.design import Design
from gradrace.models.optimum.preconditioners import Cholesky

MOST_STEPS = 300
FAR = 1e-6  # a squared decrement
MOST_CELLS = 2**25  # of a dense basis for sparse columns
AT_REST = 0.1  # the most that a step changes a score which is not running away


def solve_exactly(design: Design) -> tuple[Optimum, Vector]:
    """The optimum and its weights. The design has no intercept."""
    model, l2, width = design.model, design.l2, design.width
    H = design.f._replace(penalty=np.empty(0)).hessian(design.start())
    gram = H[:width, :width].copy()  # up to a factor, as all rows start with the same scores
    del H
    if is_well_conditioned(gram):
        return _newton(design)
    columns = Columns(model.X, model.is_bias[:width])
    kept = np.setdiff1d(np.arange(width), columns.redundant)
    if not kept.size or (design.is_penalized and is_well_conditioned(gram + np.diag(l2))):
        optimum, w = _newton(design)
        return replace(optimum, redundant=columns.redundant), w
    is_certain = True
    if model.is_sparse and not l2.any() and is_well_conditioned(gram[np.ix_(kept, kept)]):
        to_weights = np.eye(width)[:, kept]
        optimum, v = _newton(design.on(model.X[:, kept], l2[kept]))
    elif model.is_sparse and math.prod(model.X.shape) > max(MOST_CELLS, 4 * model.X.size):
        to_weights, is_certain = np.eye(width), False
        optimum, v = _newton(design)
    else:
        basis = columns.basis(l2)
        to_weights, is_certain = basis.to_weights, basis.certain
        optimum, v = _newton(design.on(basis.X, basis.l2))
    kind = optimum.kind if is_certain or optimum.kind == "separable" else "unconfirmed"
    optimum = replace(optimum, kind=kind, redundant=columns.redundant, collinear=columns.collinear)
    return optimum, (v.reshape(model.outputs, -1) @ to_weights.T).ravel()


def _newton(design: Design) -> tuple[Optimum, Vector]:
    """With a line search, until the decrement vanishes."""
    descent = Descent(design, MOST_STEPS)
    kind: Kind | None = None
    squared, settled = 0.0, 0  # two steps more take a finite optimum to full precision
    while not descent.separated:
        cholesky = Cholesky(design, design.f.hessian(descent.w), DEPENDENT)
        step, squared = _step(cholesky, descent.g)
        settled += squared < descent.tolerance
        if settled == 3:
            kind, step = diagnose(descent, step)
            settled = 0
        if kind or descent.spent or not np.isfinite(step).all():
            break
        descent.search(step)
        if squared > FAR:  # a large Hessian is worth using more than once
            for left in descent.lbfgs(cholesky, min(design.f.size // 100, 10)):
                if left < FAR:
                    break
    return descent.conclude(kind or "unconfirmed", math.sqrt(squared)), descent.w


def _step(cholesky: Cholesky, g: Vector) -> tuple[Vector, float]:
    """Newton's step and its squared decrement. That includes what rounding keeps from the step."""
    step = cholesky.step(g)
    return step, max(float(g @ step), 0.0) + np.square(cholesky.unexplained(g)) / DEPENDENT


def diagnose(descent: Descent, step: Vector) -> tuple[Kind | None, Vector]:
    """What a vanished decrement means; or None if there is more to gain, with a step to gain it."""
    design = descent.design
    # Along a separating direction the loss is flat, yet each step still adds 1 to some scores.
    moves, margins = (np.abs(design.margins(each)) for each in (step, descent.w))
    at_rest = moves <= AT_REST + margins / 1000  # a score that is far out already no longer counts
    if at_rest.all():
        return "finite", step
    # A far outlier runs away too, and its curvature hides what the others have to gain.
    g, H = _derivatives(design, descent.w, at_rest)
    others, squared = _step(Cholesky(design, H, DEPENDENT), g)
    if squared >= descent.tolerance:
        is_better = design.f.loss(descent.w - others) < descent.loss
        return None, others if is_better else step
    if design.is_penalized:
        return "finite", step
    return "partly separable" if design.model.is_cross_entropy else "infimum", step


def _derivatives(design: Design, w: Vector, at_rest: Flags) -> tuple[Vector, Matrix]:
    """The gradient and the Hessian as if the other scores had run away for good."""
    f, W = design.f, w.reshape(-1, design.width)
    penalty = np.tile(design.l2, len(W))
    g, H, places = penalty * w, np.diag(penalty), np.arange(f.size).reshape(W.shape)
    if not design.is_softmax:
        at_rest = at_rest & at_rest.all(axis=1, keepdims=True)
    # Rows that are left with the same classes make a softmax of their own.
    patterns, groups = np.unique(np.packbits(at_rest, axis=1), axis=0, return_inverse=True)
    for group in range(len(patterns)):
        rows = f.batch[groups.ravel() == group]
        outputs = np.flatnonzero(at_rest[rows[0]])
        if len(outputs) >= (2 if design.is_softmax else 1):
            y = np.searchsorted(outputs, f.data.y).astype(float) if design.is_softmax else f.data.y
            kept, share = places[outputs].ravel(), len(rows) / f.n
            part = f._replace(data=f.data._replace(y=y), batch=rows, size=len(kept), penalty=g[:0])
            g_part, H_part = part.grad_hessian(w[kept])
            g[kept] += share * g_part
            H[np.ix_(kept, kept)] += share * H_part
    return g, H
