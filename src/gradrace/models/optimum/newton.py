"""The least loss that any optimizer could reach, found apart from every run, with its evidence."""

import math
from dataclasses import replace

import numpy as np

from gradrace.core.arrays import Matrix, Vector
from gradrace.core.descent import backtrack
from gradrace.core.objective import Objective
from gradrace.core.optimum import Kind, Optimum
from gradrace.core.problem import Problem
from gradrace.core.threads import single_threaded_blas
from gradrace.models.kernels.products import scores
from gradrace.models.optimum.basis import Columns, is_well_conditioned

CONVERGED = 1e-9  # squared Newton decrement, about twice the gap that is left
MOST_STEPS = 200


def solve_exactly(
    problem: Problem, penalty: Vector, separated: float = -math.inf
) -> tuple[Optimum, Vector]:
    """The optimum and its weights, by Newton's method in a basis where it can be trusted.

    The problem is a linear model's. A loss below `separated` proves that the infimum is 0.
    """
    f = problem.objective(solves=True)._replace(penalty=penalty)
    with single_threaded_blas(), np.errstate(all="ignore"):
        unpenalized = problem.objective().hessian(np.zeros(problem.size))
        H = unpenalized + np.diag(penalty) if penalty.size else unpenalized
        if is_well_conditioned(unpenalized):
            return _newton(f, H, separated)
        columns = Columns(problem)
        all_zero = len(columns.redundant) == problem.size
        if all_zero or (penalty.size and is_well_conditioned(H)):
            optimum, w = _newton(f, H, separated)
            return replace(optimum, redundant=columns.redundant), w
        basis = columns.basis(penalty)
        f = problem.on(basis.X, problem.y).objective(solves=True)._replace(penalty=basis.penalty)
        optimum, v = _newton(f, f.hessian(np.zeros(f.size)), separated)
    kind = optimum.kind if basis.certain else "unconfirmed"
    optimum = replace(optimum, kind=kind, redundant=columns.redundant, collinear=columns.collinear)
    return optimum, basis.to_weights @ v


def _newton(f: Objective, H: Matrix, separated: float) -> tuple[Optimum, Vector]:
    """With a line search, from zero weights, whose Hessian is H, until the decrement vanishes."""
    w = np.zeros(f.size)
    loss, g = f.loss_grad(w)
    kind: Kind = "unconfirmed"
    settled = 0  # two steps more take a finite optimum to full precision
    for _ in range(MOST_STEPS):
        step = f.solve(H, g)
        squared = max(float(g @ step), 0.0)
        if not math.isfinite(squared):
            break
        settled += squared < CONVERGED
        if settled == 3:
            if found := diagnose(f, w, step, loss < separated):
                kind = found
                break
            settled = 0
        w, loss, g = backtrack(f, w, loss, g, step, 1.0)
        H = f.hessian(w)
    least = 0.0 if kind == "separable" else loss
    return Optimum(least, kind, float(np.linalg.norm(g)), math.sqrt(squared)), w


def diagnose(f: Objective, w: Vector, step: Vector, is_separated: bool) -> Kind | None:
    """What a vanished decrement means, or None if there is more to gain."""
    if not f.penalty.size and is_separated:
        return "separable"
    # Along a separating direction the loss is flat, yet each step still adds 1 to some scores.
    at_rest = np.abs(scores(f.data.X, step)) <= 0.1
    if at_rest.all():
        return "finite"
    if f.penalty.size or not at_rest.any():
        return None
    # A far outlier runs away too, and its curvature hides what the other rows have to gain.
    others = f._replace(batch=f.batch[at_rest])
    g, H = others.grad_hessian(w)
    return "partly separable" if g @ others.solve(H, g) < CONVERGED else None
