"""The update rules, in plain NumPy.

A rule takes the objective `f` and the weights `w`, and returns the new weights followed by its new
state. Its other arguments are filled by name: `t` counts updates from 1, settings come from the
optimizer's config, and the rest is state, which starts at zero.
"""

import numpy as np

from gradrace.core.arrays import History, Vector
from gradrace.core.objective import Objective

Vectors = tuple[Vector, ...]


def descent(f: Objective, w: Vector, v: Vector, alpha: float, beta: float) -> Vectors:
    """Heavy ball (Polyak, 1964): w ← w − α g + β (w − w_previous).

    PyTorch keeps α outside the velocity, which differs only when α changes during a run.
    """
    v = beta * v - alpha * f.grad(w)
    return w + v, v


def nesterov(f: Objective, w: Vector, v: Vector, alpha: float, beta: float) -> Vectors:
    """Nesterov's momentum (Sutskever et al., 2013), with w as the look-ahead point."""
    g = f.grad(w)
    v = beta * v - alpha * g
    return w + beta * v - alpha * g, v


def adagrad(f: Objective, w: Vector, v: Vector, alpha: float, eps: float) -> Vectors:
    """Duchi, Hazan and Singer (2011)."""
    g = f.grad(w)
    v = v + g * g
    return w - alpha * g / (np.sqrt(v) + eps), v


def rmsprop(f: Objective, w: Vector, v: Vector, alpha: float, decay: float, eps: float) -> Vectors:
    """Tieleman and Hinton (2012), with ε outside the root as in PyTorch."""
    g = f.grad(w)
    v = decay * v + (1 - decay) * g * g
    return w - alpha * g / (np.sqrt(v) + eps), v


def adam(
    f: Objective,
    w: Vector,
    t: int,
    m: Vector,
    v: Vector,
    alpha: float,
    beta: float,
    beta2: float,
    eps: float,
) -> Vectors:
    """Kingma and Ba (2015), Algorithm 1: w ← w − α m̂ / (√v̂ + ε), corrected by update."""
    g = f.grad(w)
    m = beta * m + (1 - beta) * g
    v = beta2 * v + (1 - beta2) * g * g
    unbias_m, unbias_v = 1 / (1 - beta**t), 1 / (1 - beta2**t)
    return w - alpha * (m * unbias_m) / (np.sqrt(v * unbias_v) + eps), m, v


def adamw(
    f: Objective,
    w: Vector,
    t: int,
    m: Vector,
    v: Vector,
    alpha: float,
    beta: float,
    beta2: float,
    eps: float,
    weight_decay: float,
) -> Vectors:
    """Loshchilov and Hutter (2019). As in PyTorch, α scales the decay, and the bias decays too."""
    moved, m, v = adam(f, w, t, m, v, alpha, beta, beta2, eps)
    return moved - alpha * weight_decay * w, m, v


def amsgrad(
    f: Objective,
    w: Vector,
    t: int,
    m: Vector,
    v: Vector,
    v_max: Vector,
    alpha: float,
    beta: float,
    beta2: float,
    eps: float,
) -> Vectors:
    """Reddi, Kale and Kumar (2018), with Adam's corrections applied after the maximum (PyTorch)."""
    g = f.grad(w)
    m = beta * m + (1 - beta) * g
    v = beta2 * v + (1 - beta2) * g * g
    v_max = np.maximum(v_max, v)
    unbias_m, unbias_v = 1 / (1 - beta**t), 1 / (1 - beta2**t)
    return w - alpha * (m * unbias_m) / (np.sqrt(v_max * unbias_v) + eps), m, v, v_max


def newton(f: Objective, w: Vector, alpha: float) -> Vector:
    """Damped Newton: w ← w − α H⁻¹ g."""
    g, H = f.grad_hessian(w)
    return w - alpha * f.solve(H, g)


def newton_ls(
    f: Objective, w: Vector, t: int, loss: float, g: Vector, alpha: float
) -> tuple[Vector, float, Vector]:
    """Newton with backtracking (Boyd and Vandenberghe, 2004, Algorithm 9.5)."""
    if t == 1 or f.sampled:
        loss, g = f.loss_grad(w)
    return backtrack(f, w, loss, g, f.solve(f.hessian(w), g), alpha)


def lbfgs(
    f: Objective, w: Vector, t: int, loss: float, g: Vector, S: History, Y: History, alpha: float
) -> tuple[Vector, float, Vector, History, History]:
    """Limited-memory BFGS (Nocedal and Wright, 2006, Algorithm 7.5), with backtracking."""
    if t == 1 or f.sampled:
        loss, g = f.loss_grad(w)
    moved, loss, g_moved = backtrack(f, w, loss, g, two_loop(g, S, Y, t), alpha)
    newest = t % len(S)
    for i in range(w.size):
        S[newest, i], Y[newest, i] = moved[i] - w[i], g_moved[i] - g[i]
    return moved, loss, g_moved, S, Y


def two_loop(g: Vector, S: History, Y: History, t: int) -> Vector:
    """The inverse-Hessian estimate times g. Pairs that show no curvature are passed over."""
    q, a, rho, gamma = g.copy(), np.zeros(len(S)), np.zeros(len(S)), 0.0
    for age in range(1, len(S) + 1):
        k = (t - age) % len(S)
        curvature = S[k] @ Y[k]
        if curvature > 1e-150:
            rho[k], gamma = 1 / curvature, gamma or curvature / (Y[k] @ Y[k])
            a[k] = rho[k] * (S[k] @ q)
            q = q - a[k] * Y[k]
    q = (gamma or 1.0) * q
    for age in range(len(S), 0, -1):
        k = (t - age) % len(S)
        q = q + (a[k] - rho[k] * (Y[k] @ q)) * S[k]
    return q


def backtrack(
    f: Objective, w: Vector, loss: float, g: Vector, p: Vector, alpha: float
) -> tuple[Vector, float, Vector]:
    """Step along −p, halving α until Armijo's condition holds. Give the loss and gradient there."""
    for _ in range(200):
        moved = w - alpha * p
        loss_moved, g_moved = f.loss_grad(moved)
        # The last term forgives rounding, or a converged run would search at every update.
        if loss_moved <= loss - 1e-4 * alpha * (g @ p) + 1e-14 * loss:
            return moved, loss_moved, g_moved
        alpha /= 2
    return w, loss, g
