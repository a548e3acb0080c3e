"""Directions to descend in, and a line search along them, for the rules and the exact optimum."""

import numpy as np

from gradrace.core.arrays import History, Matrix, Vector
from gradrace.core.objective import Objective


def two_loop(g: Vector, S: History, Y: History, t: int) -> Vector:
    """B g, by the two-loop recursion (Nocedal and Wright, 2006, Algorithm 7.4).

    B starts as (sᵀy / yᵀy) I for the newest pair. Then, for each pair from the oldest on:

        B ← (I − s yᵀ / sᵀy) B (I − y sᵀ / sᵀy) + s sᵀ / sᵀy

    Pairs that show no curvature are passed over.
    """
    memory = len(S)
    q, a, rho = g.copy(), np.zeros(memory), np.zeros(memory)
    scale = 0.0
    for age in range(1, memory + 1):
        k = (t - age) % memory
        curvature = S[k] @ Y[k]
        if curvature > 1e-150:
            if not scale:
                scale = curvature / (Y[k] @ Y[k])
            rho[k] = 1 / curvature
            a[k] = rho[k] * (S[k] @ q)
            q = q - a[k] * Y[k]
    q = (scale or 1.0) * q
    for age in range(memory, 0, -1):
        k = (t - age) % memory
        q = q + (a[k] - rho[k] * (Y[k] @ q)) * S[k]
    return q


def backtrack(
    f: Objective, w: Vector, loss: float, g: Vector, p: Vector, alpha: float
) -> tuple[Vector, float, Vector]:
    """Step along −p by the first a of α, α/2, α/4, … that meets Armijo's condition:

        f(w − a p) ≤ f(w) − 10⁻⁴ a gᵀp

    Return the new weights, with the loss and the gradient there.
    """
    for _ in range(200):
        moved = w - alpha * p
        loss_moved, g_moved = f.loss_grad(moved)
        # The last term forgives rounding, or a converged run would search at every update.
        if loss_moved <= loss - 1e-4 * alpha * (g @ p) + 1e-14 * abs(loss):
            return moved, loss_moved, g_moved
        alpha /= 2
    return w, loss, g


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


def newton_schulz(f: Objective, G: Matrix, iterations: int) -> Matrix:
    """Roughly U Vᵀ, where G = U Σ Vᵀ. With A = X Xᵀ, from X = G / ‖G‖:

        X ← 3.4445 X + (−4.7750 A + 2.0315 A²) X

    A tall matrix is transposed for this, which makes A the smaller.
    """
    is_tall = G.shape[0] > G.shape[1]
    X = G.T.copy() if is_tall else G
    rows, columns = X.shape
    f.charge(3 * X.size + iterations * (rows**2 * (4 * columns + 2 * rows + 3) + 2 * X.size))
    X = X / max(float(np.linalg.norm(X.ravel())), 1e-7)
    for _ in range(iterations):
        A = X @ X.T
        X = 3.4445 * X + (-4.7750 * A + 2.0315 * (A @ A)) @ X
    return X.T.copy() if is_tall else X
