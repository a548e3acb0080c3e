"""Rules that take one gradient, and treat each weight alone."""

import numpy as np

from gradrace.core.arrays import Vector, Vectors
from gradrace.core.objective import Objective
from gradrace.optimizers.declared import declare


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
