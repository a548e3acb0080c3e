"""The update rules, in plain NumPy.

A rule takes the objective `f` and the weights `w`, and returns the new weights followed by its new
state. Its other arguments are filled by name: `t` counts updates from 1, settings come from the
optimizer's config, and the rest is state, which starts at zero. A rule declares what it needs
beyond losses and gradients, and any state that starts elsewhere or has a shape of its own.

In the equations, g is the gradient at w on the batch. Squares and roots are elementwise.
"""

import numpy as np

from gradrace.core.arrays import History, Matrix, Vector
from gradrace.core.descent import backtrack, conjugate_gradients, newton_schulz, two_loop
from gradrace.core.objective import Objective
from gradrace.optimizers.declared import declare

Vectors = tuple[Vector, ...]


def descent(f: Objective, w: Vector, v: Vector, alpha: float, beta: float) -> Vectors:
    """Gradient descent, with the heavy ball's momentum (Polyak, 1964).

        v ← β v − α g
        w ← w + v

    PyTorch keeps α outside the velocity, which differs only when α changes during a run.
    """
    v = beta * v - alpha * f.grad(w)
    return w + v, v


def nesterov(f: Objective, w: Vector, v: Vector, alpha: float, beta: float) -> Vectors:
    """Nesterov's momentum (Sutskever et al., 2013), with w as the look-ahead point.

        v ← β v − α g
        w ← w + β v − α g

    PyTorch keeps α outside the velocity, which differs only when α changes during a run.
    """
    g = f.grad(w)
    v = beta * v - alpha * g
    return w + beta * v - alpha * g, v


def adagrad(f: Objective, w: Vector, v: Vector, alpha: float, eps: float) -> Vectors:
    """AdaGrad (Duchi, Hazan and Singer, 2011), with ε outside the root as in PyTorch.

    v ← v + g²
    w ← w − α g / (√v + ε)
    """
    g = f.grad(w)
    v = v + g * g
    return w - alpha * g / (np.sqrt(v) + eps), v


def rmsprop(f: Objective, w: Vector, v: Vector, alpha: float, decay: float, eps: float) -> Vectors:
    """RMSProp (Tieleman and Hinton, 2012), with ε outside the root as in PyTorch.

        v ← decay v + (1 − decay) g²
        w ← w − α g / (√v + ε)

    What PyTorch calls `alpha` is `decay` here.
    """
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
    """Adam (Kingma and Ba, 2015, Algorithm 1), as in PyTorch.

        m ← β m + (1 − β) g        m̂ = m / (1 − βᵗ)
        v ← β₂ v + (1 − β₂) g²     v̂ = v / (1 − β₂ᵗ)
        w ← w − α m̂ / (√v̂ + ε)

    t counts updates, not epochs.
    """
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
    """AdamW (Loshchilov and Hutter, 2019), with Adam's m̂ and v̂, and λ for `weight_decay`.

        w ← w − α m̂ / (√v̂ + ε) − α λ w

    As in PyTorch, and unlike in the paper, α scales the decay. The bias decays too.
    """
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
    """AMSGrad (Reddi, Kale and Kumar, 2018), with Adam's m̂ and v.

        v_max ← max(v_max, v)
        w ← w − α m̂ / (√(v_max / (1 − β₂ᵗ)) + ε)

    The paper has no bias corrections. As in PyTorch, they are applied after the maximum.
    """
    g = f.grad(w)
    m = beta * m + (1 - beta) * g
    v = beta2 * v + (1 - beta2) * g * g
    v_max = np.maximum(v_max, v)
    unbias_m, unbias_v = 1 / (1 - beta**t), 1 / (1 - beta2**t)
    return w - alpha * (m * unbias_m) / (np.sqrt(v_max * unbias_v) + eps), m, v, v_max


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


@declare(needs="rows")
def svrg(
    f: Objective, w: Vector, anchor: Vector, mean: Vector, left: float, alpha: float, epochs: float
) -> tuple[Vector, Vector, Vector, float]:
    """Stochastic variance-reduced gradient (Johnson and Zhang, 2013, Figure 1, option I).

        w ← w − α (g − g̃ + μ)

    g̃ is the batch's gradient at the anchor, and μ that of all rows there. The anchor moves to w
    each time the batches have added up to `epochs` passes over the rows.
    """
    if left <= 0:
        anchor, mean, left = w, f.full.grad(w), epochs * f.n
    return w - alpha * (f.grad(w) - f.grad(anchor) + mean), anchor, mean, left - len(f.rows)


@declare(needs="rows", shapes={"table": ("rows", "weights")})
def saga(f: Objective, w: Vector, table: Matrix, mean: Vector, alpha: float) -> Vectors:
    """SAGA (Defazio, Bach and Lacoste-Julien, 2014), over the rows i of a batch.

        w ← w − α (the mean of (gᵢ − tableᵢ) + the mean of the whole table)
        tableᵢ ← gᵢ

    As in scikit-learn, the table starts at zero, and not from a pass over the rows.
    """
    rows, change = f.rows, np.zeros(w.size)
    for i in rows:
        g = f.row(i).grad(w)
        for j in range(w.size):
            change[j] += g[j] - table[i, j]
            table[i, j] = g[j]
    return w - alpha * (change / len(rows) + mean), table, mean + change / f.n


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


@declare(start={"z": "w"}, scored="x")
def schedule_free(
    f: Objective,
    w: Vector,
    t: int,
    x: Vector,
    z: Vector,
    v: Vector,
    total: float,
    alpha: float,
    beta: float,
    beta2: float,
    eps: float,
) -> tuple[Vector, Vector, Vector, Vector, float]:
    """Schedule-free Adam (Defazio et al., 2024), with Adam's v̂. It is scored at the average x.

        z ← z − α g / (√v̂ + ε)
        x ← (1 − c) x + c z,  with c = α² / (the sum of every α² so far)
        w ← (1 − β) z + β x

    The paper calls w y. optax makes c of the largest α so far, which differs only if α falls.
    """
    g = f.grad(w)
    v = beta2 * v + (1 - beta2) * g * g
    unbias_v = 1 / (1 - beta2**t)
    z = z - alpha * g / (np.sqrt(v * unbias_v) + eps)
    total = total + alpha**2
    c = alpha**2 / total
    x = (1 - c) * x + c * z
    return (1 - beta) * z + beta * x, x, z, v, total
