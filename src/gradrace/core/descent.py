"""L-BFGS's direction and the line search, which the rules share with the exact optimum."""

import numpy as np

from gradrace.core.arrays import History, Vector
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
