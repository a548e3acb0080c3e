"""Rules as the posts wrote them, where they depart from the papers. Only the claims use them."""

from gradrace.core.arrays import Vector, Vectors
from gradrace.core.objective import Objective
from gradrace.optimizers.rules import adam


def newton_with_summed_hessian(f: Objective, w: Vector, alpha: float) -> Vector:
    """The first post's first attempt, with a Hessian that is not divided by n."""
    g, H = f.grad_hessian(w)
    return w - alpha * f.solve(f.rows.size * H, g)


def adam_by_epoch(
    f: Objective,
    w: Vector,
    t: int,
    m: Vector,
    v: Vector,
    alpha: float,
    beta: float,
    beta2: float,
    eps: float,
    rows: int,
) -> Vectors:
    """The second post's code, which corrects the bias by epoch and not by update."""
    return adam(f, w, (t - 1) // rows + 1, m, v, alpha, beta, beta2, eps)
