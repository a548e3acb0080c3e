"""From a kernel's sums over a batch to the objective: averaged, penalized, clipped and counted."""

import math
from typing import TYPE_CHECKING

import numpy as np
from numba import types

from gradrace.compile.jit import FLAG, FLOAT, INT, VECTOR, always_compiled, call, jitable
from gradrace.compile.records import plain
from gradrace.core.arrays import Matrix, Vector
from gradrace.core.inplace import clear
from gradrace.core.work import CLIPPING, GRADIENTS, HESSIANS, LARGE, LOSSES, OPERATIONS

if TYPE_CHECKING:
    from gradrace.core.objective import Objective

NUDGE = 1e-5  # of the weights' length: the step of a central difference


@jitable(forceinline=True)
def evaluate(f: "Objective", w: Vector, g: Vector, with_loss: bool) -> float:
    """Return the loss, if it is asked for. Unless `g` is empty, fill it with the gradient."""
    loss = _unclipped(f, w, g, f.data.X[:0], with_loss)
    if f.clip < math.inf:
        _clip(g, f.clip, f.counts)
    return loss


@jitable()
def hessian_at(f: "Objective", w: Vector, g: Vector) -> Matrix:
    """Unless `g` is empty, fill it with the gradient too."""
    if not f.has_hessian:
        raise ValueError("this model has no Hessian")
    H, rows = np.zeros((f.size, f.size)), f.batch.size
    _unclipped(f, w, g, H, False)
    if f.clip < math.inf:
        _clip(g, f.clip, f.counts)
    H /= rows
    for i in range(f.penalty.size):
        H[i, i] += f.penalty[i]
    f.counts[HESSIANS] += rows
    f.counts[OPERATIONS] += rows * f.costs.hessian
    return H


@jitable(forceinline=True)
def hessian_times(f: "Objective", w: Vector, v: Vector) -> Vector:
    """By the kernel if it can, and otherwise from the gradients on both sides of w."""
    require_weights(f, v)
    if not f.has_hvp:
        length = np.sqrt(v @ v) / (NUDGE * (1 + np.sqrt(w @ w))) or 1.0
        ahead, behind = np.empty(f.size), np.empty(f.size)
        _unclipped(f, w + v / length, ahead, f.data.X[:0], False)
        _unclipped(f, w - v / length, behind, f.data.X[:0], False)
        return (ahead - behind) * (length / 2)
    product, rows = np.empty(f.size), f.batch.size
    _sum(f, w, plain(v), product, f.data.X[:0], False)
    _penalized_mean(0.0, product, rows, f.penalty, plain(v), False)
    f.counts[GRADIENTS] += rows
    f.counts[OPERATIONS] += rows * f.costs.hvp
    return product


@jitable(forceinline=True)
def require_weights(f: "Objective", w: Vector) -> None:
    if w.shape != (f.size,):
        raise ValueError("the objective needs a vector of the weights' shape")


@jitable(forceinline=True)
def _unclipped(f: "Objective", w: Vector, g: Vector, H: Matrix, with_loss: bool) -> float:
    total, rows = _sum(f, w, g[:0], g, H, with_loss), f.batch.size
    f.counts[GRADIENTS if g.size else LOSSES] += rows
    f.counts[OPERATIONS] += rows * (f.costs.gradient if g.size else f.costs.loss)
    return _penalized_mean(total, g, rows, f.penalty, plain(w), with_loss)


@jitable(forceinline=True)
def _sum(f: "Objective", w: Vector, v: Vector, g: Vector, H: Matrix, with_loss: bool) -> float:
    """Call the kernel on the batch."""
    require_weights(f, w)
    clear(g)
    arguments = (f.data, f.batch, f.scratch, plain(w), v, g, H, with_loss)
    operations = f.batch.size * (f.costs.gradient + (f.costs.hessian if H.size else 0.0))
    if f.shared_kernel and operations >= LARGE:
        return float(call(f.shared_kernel, (f.kernel, operations, arguments)))
    return float(call(f.kernel, arguments))


@always_compiled(FLOAT(FLOAT, VECTOR, INT, VECTOR, VECTOR, FLAG))
def _penalized_mean(
    total: float, g: Vector, rows: int, penalty: Vector, w: Vector, with_loss: bool
) -> float:
    """Turn the sums over rows into the objective's loss and, in place, its gradient."""
    loss, share = total / rows, 1 / rows
    if penalty.size:
        for i in range(g.size):
            g[i] = g[i] * share + penalty[i] * w[i]
        for i in range(penalty.size if with_loss else 0):
            loss += penalty[i] / 2 * w[i] ** 2
    else:
        for i in range(g.size):
            g[i] *= share
    return loss


@always_compiled(types.void(VECTOR, FLOAT, VECTOR))
def _clip(g: Vector, most: float, counts: Vector) -> None:
    """As PyTorch's `clip_grad_norm_`, with its 10⁻⁶."""
    squares = 0.0
    for i in range(g.size):
        squares += g[i] * g[i]
    factor = most / (math.sqrt(squares) + 1e-6)
    for i in range(g.size if factor < 1 else 0):
        g[i] *= factor
    counts[OPERATIONS] += CLIPPING * g.size
