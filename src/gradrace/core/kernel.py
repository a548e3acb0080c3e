"""A model's arithmetic, in the one signature that the objective calls.

    kernel(X, panels, y, scratch, w, g, H, with_loss) -> the loss, summed over the rows

It adds the rows' gradients to `g` and their Hessians to `H`, unless those are empty. Without
`with_loss` it may return anything. `panels` is X as `lay_out` arranged it, or empty.
"""

import functools
import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from gradrace.compile.jit import FLAG, FLOAT, MATRIX, STACK, VECTOR, Entry, compiled, jitable_copy
from gradrace.core.arrays import Matrix, Vector

SIGNATURE = FLOAT(MATRIX, STACK, VECTOR, VECTOR, VECTOR, VECTOR, MATRIX, FLAG)
LossGrad = Callable[[Vector, Matrix, Vector], tuple[float, Vector]]
Hessian = Callable[[Vector, Matrix, Vector], Matrix]
log = logging.getLogger("gradrace")


@dataclass(frozen=True)
class Kernel:
    entry: Callable[..., float]
    has_hessian: bool
    scratch: int = 0  # how many numbers of working memory it needs
    lay_out: Callable[[Matrix], Matrix | None] | None = None

    @property
    def is_compiled(self) -> bool:
        """If not, the loop runs in Python too."""
        return isinstance(self.entry, Entry)

    @classmethod
    def from_numpy(cls, loss_grad: LossGrad, hessian: Hessian | None = None) -> Self:
        """From plain functions of (w, X, y) that give means over the rows."""
        return cls(_entry(loss_grad, hessian), has_hessian=hessian is not None)


def allocation_free(function: Callable[..., float]) -> Entry:
    """Compile a kernel that makes no arrays, and so can go without reference counts."""
    return compiled(function, SIGNATURE, _nrt=False)


@functools.cache
def _entry(loss_grad: LossGrad, hessian: Hessian | None) -> Callable[..., float]:
    functions = (loss_grad, hessian or _no_hessian)
    try:
        return compiled(_summing(*(jitable_copy(f, checked=True) for f in functions)), SIGNATURE)
    except Exception:  # Numba refuses code with errors of many kinds
        log.warning("Numba cannot compile %s, so it runs slowly.", loss_grad.__qualname__)
        return _summing(*functions)


def _summing(
    loss_grad: Callable[..., tuple[float, Vector]], hessian: Hessian
) -> Callable[..., float]:
    def kernel(
        X: Matrix,
        panels: Matrix,
        y: Vector,
        scratch: Vector,
        w: Vector,
        g: Vector,
        H: Matrix,
        with_loss: bool,
    ) -> float:
        loss, gradient = loss_grad(w, X, y)
        if g.size:
            g += y.size * gradient
        if H.size:
            H += y.size * hessian(w, X, y)
        return y.size * loss

    return kernel


def _no_hessian(w: Vector, X: Matrix, y: Vector) -> Matrix:
    if w.size:
        raise ValueError("This model has no Hessian.")
    return X
