"""The least loss that any optimizer could reach, found apart from every run, with its evidence."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from gradrace.core.arrays import Matrix, Vector
from gradrace.core.objective import Objective
from gradrace.core.problem import MOST_COLUMNS, Problem
from gradrace.models.logistic import scores
from gradrace.models.optimum.basis import Columns, is_well_conditioned
from gradrace.optimizers.rules import backtrack
from gradrace.runs.job import single_threaded_blas
from gradrace.runs.pilot import best_known_loss

CONVERGED = 1e-9  # squared Newton decrement, about twice the gap that is left
MOST_STEPS = 200

# On separable and partly separable data the loss is an infimum.
Kind = Literal["finite", "separable", "partly separable", "unconfirmed", "best known"]


@dataclass(frozen=True)
class Optimum:
    loss: float
    kind: Kind
    gradient_norm: float | None = None
    decrement: float | None = None
    redundant: tuple[int, ...] = ()  # columns that are combinations of those before them
    collinear: tuple[int, ...] = ()  # columns that so nearly are that a Hessian cannot tell

    @property
    def confirmed(self) -> bool:
        """Whether no run can go lower."""
        return self.kind not in ("unconfirmed", "best known")

    def describe(self) -> str:
        if self.kind == "best known":
            return (
                f"The best known loss is {self.loss:.6f}, where a pilot's best setting typically "
                "ends. A run may go lower."
            )
        evidence = f"gradient norm {self.gradient_norm:.0e}, Newton decrement {self.decrement:.0e}"
        if self.kind == "finite":
            return f"The optimum is {self.loss:.8f} ({evidence})."
        if self.kind == "unconfirmed":
            return (
                f"The optimum is not confirmed. The least loss found is {self.loss:.8f} "
                f"({evidence}). Drop nearly collinear columns, or set l2, say l2=0.001."
            )
        return (
            f"The data is {self.kind}, so no finite optimum exists: the weights grow without end "
            f"as the loss nears its infimum, {self.loss:.8f} ({evidence}). "
            "Set l2, say l2=0.001, for a finite optimum."
        )


def find_optimum(problem: Problem, l2: float = 0.0) -> Optimum:
    """The optimum or, for a problem that has no Hessian, the best known loss."""
    if problem.hidden or problem.size > MOST_COLUMNS:
        return Optimum(best_known_loss(problem, l2), "best known")
    return solve_exactly(problem, problem.penalty(l2))[0]


def solve_exactly(problem: Problem, penalty: Vector) -> tuple[Optimum, Vector]:
    """The optimum and its weights, by Newton's method in a basis where it can be trusted."""
    f = problem.objective(second_order=True)._replace(penalty=penalty)
    with single_threaded_blas(), np.errstate(all="ignore"):
        unpenalized = problem.objective().hessian(np.zeros(problem.size))
        H = unpenalized + np.diag(penalty) if penalty.size else unpenalized
        if is_well_conditioned(unpenalized):
            return _newton(f, H)
        columns = Columns(problem)
        all_zero = len(columns.redundant) == problem.size
        if all_zero or (penalty.size and is_well_conditioned(H)):
            optimum, w = _newton(f, H)
            return replace(optimum, redundant=columns.redundant), w
        basis = columns.basis(penalty)
        f = Problem(basis.X, problem.y).objective(second_order=True)._replace(penalty=basis.penalty)
        optimum, v = _newton(f, f.hessian(np.zeros(f.size)))
    kind = optimum.kind if basis.certain else "unconfirmed"
    optimum = replace(optimum, kind=kind, redundant=columns.redundant, collinear=columns.collinear)
    return optimum, basis.to_weights @ v


def _newton(f: Objective, H: Matrix) -> tuple[Optimum, Vector]:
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
            if found := diagnose(f, w, loss, step):
                kind = found
                break
            settled = 0
        w, loss, g = backtrack(f, w, loss, g, step, 1.0)
        H = f.hessian(w)
    least = 0.0 if kind == "separable" else loss
    return Optimum(least, kind, float(np.linalg.norm(g)), math.sqrt(squared)), w


def diagnose(f: Objective, w: Vector, loss: float, step: Vector) -> Kind | None:
    """What a vanished decrement means, or None if there is more to gain."""
    if not f.penalty.size and loss * len(f.y) < math.log(2):  # one misplaced row would cost ln 2
        return "separable"
    # Along a separating direction the loss is flat, yet each step still adds 1 to some scores.
    at_rest = np.abs(scores(f.X, step)) <= 0.1
    if at_rest.all():
        return "finite"
    if f.penalty.size or not at_rest.any():
        return None
    # A far outlier runs away too, and its curvature hides what the other rows have to gain.
    others = f._replace(X=f.X[at_rest], y=f.y[at_rest], panels=f.panels[:0])
    g, H = others.grad_hessian(w)
    return "partly separable" if g @ others.solve(H, g) < CONVERGED else None
