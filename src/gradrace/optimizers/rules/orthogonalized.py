"""Rules that take each layer's weights as a matrix."""

import numpy as np

from gradrace.core.arrays import Matrix, Vector, Vectors
from gradrace.core.objective import Objective
from gradrace.optimizers.declared import declare


@declare(needs="matrices")
def muon(
    f: Objective,
    w: Vector,
    t: int,
    m: Vector,
    v: Vector,
    alpha: float,
    beta: float,
    beta2: float,
    eps: float,
    iterations: int,
) -> Vectors:
    """Muon (Jordan et al., 2024). Each matrix W of weights, with its parts M of m and G of g:

        m ← β m + (1 − β) g
        W ← W − α · 0.2 √(the longer side) · newton_schulz(β M + (1 − β) G)

    Other weights, such as biases, take Adam's step. The factor (Liu et al., 2025) lets both share
    α. It is PyTorch's "match_rms_adamw", but PyTorch iterates in bfloat16 and decays the weights.
    """
    g = f.grad(w)
    m = beta * m + (1 - beta) * g
    v = beta2 * v + (1 - beta2) * g * g
    step = m / (1 - beta**t) / (np.sqrt(v / (1 - beta2**t)) + eps)
    blends = f.matrices(beta * m + (1 - beta) * g)
    for k, Step in enumerate(f.matrices(step)):
        Step.fill(0.2 * np.sqrt(max(Step.shape)))
        Step *= newton_schulz(f, blends[k], iterations)
    return w - alpha * step, m, v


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
