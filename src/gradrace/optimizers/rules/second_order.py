"""Newton's method, and rules that estimate its step."""

import numpy as np

from gradrace.core.arrays import History, Vector
from gradrace.core.descent import backtrack, two_loop
from gradrace.core.objective import Objective
from gradrace.optimizers.declared import declare


@declare(needs=("hessian", "solve"))
def newton(f: Objective, w: Vector, alpha: float) -> Vector:
    """Damped Newton (Boyd and Vandenberghe, 2004, Section 9.5), with a fixed step size.

        w ← w − α H⁻¹ g

    Where the Hessian H is singular, H⁻¹ g is the shortest solution of H p = g.
    """
    g, H = f.grad_hessian(w)
    return w - alpha * f.solve(H, g)


@declare(needs=("hessian", "solve"))
def newton_ls(
    f: Objective, w: Vector, t: int, loss: float, g: Vector, alpha: float
) -> tuple[Vector, float, Vector]:
    """Newton with backtracking (Boyd and Vandenberghe, 2004, Algorithm 9.5).

        p = H⁻¹ g
        w ← w − a p, with the step size a from `backtrack`

    On the full batch, the loss and the gradient carry over from the last line search.
    """
    if t == 1 or f.sampled:
        loss, g = f.loss_grad(w)
    direction = f.solve(f.hessian(w), g)
    return backtrack(f, w, loss, g, direction, alpha)


def lbfgs(
    f: Objective, w: Vector, t: int, loss: float, g: Vector, S: History, Y: History, alpha: float
) -> tuple[Vector, float, Vector, History, History]:
    """Limited-memory BFGS (Nocedal and Wright, 2006, Algorithm 7.5), with backtracking.

        p = B g, with the estimate B of the inverse Hessian from `two_loop`
        w ← w − a p, with the step size a from `backtrack`

    S and Y keep the last `memory` changes of w and of g. PyTorch's LBFGS makes up to 20 such
    updates in a step, with a fixed step size or a strong Wolfe search.
    """
    if t == 1 or f.sampled:
        loss, g = f.loss_grad(w)
    moved, loss, g_moved = backtrack(f, w, loss, g, two_loop(g, S, Y, t), alpha)
    newest = t % len(S)
    for i in range(w.size):
        S[newest, i] = moved[i] - w[i]
        Y[newest, i] = g_moved[i] - g[i]
    return moved, loss, g_moved, S, Y


@declare(needs="hvp")
def newton_cg(
    f: Objective, w: Vector, t: int, loss: float, g: Vector, alpha: float, iterations: int
) -> tuple[Vector, float, Vector]:
    """Truncated Newton (Nocedal and Wright, 2006, Algorithm 7.1). It never forms the Hessian.

        p ≈ H⁻¹ g, from at most `iterations` of `conjugate_gradients`
        w ← w − a p, with the step size a from `backtrack`

    SciPy's Newton-CG measures the residual in the 1-norm, and makes a Wolfe search.
    """
    if t == 1 or f.sampled:
        loss, g = f.loss_grad(w)
    return backtrack(f, w, loss, g, conjugate_gradients(f, w, loss, g, iterations), alpha)


def conjugate_gradients(f: Objective, w: Vector, loss: float, g: Vector, iterations: int) -> Vector:
    """A p with ‖H p − g‖ ≤ min(½, √‖g‖) ‖g‖, for the Hessian H at w.

    The search ends early where H does not curve upwards. If that is at once, p is g. It also ends
    before it chases rounding errors, which a singular H would blow up.
    """
    p, residual, direction = np.zeros(g.size), g.copy(), g.copy()
    squares = float(g @ g)
    tolerance = min(0.25, squares**0.5) * squares
    for k in range(iterations):
        if not squares > tolerance:
            break
        f.charge(10 * g.size)  # two dot products and three sums, of two operations each
        curved = f.hvp(w, direction)
        curvature = float(direction @ curved)
        if not curvature > 0:
            return p if k else g
        a = squares / curvature
        if a * squares < 1e-24 * abs(loss):  # twice what this step would gain
            break
        p, residual = p + a * direction, residual - a * curved
        squares, before = float(residual @ residual), squares
        direction = residual + squares / before * direction
    return p
