"""A model's arithmetic, in the one signature that the objective calls.

    kernel(data, rows, scratch, w, v, g, H, with_loss) -> the loss, summed over those rows

It adds the rows' gradients to `g` and their Hessians to `H`, unless those are empty. If `v` is not
empty, `g` gets the Hessians times v instead. Without `with_loss` it may return anything.
"""

import functools
import logging
from collections.abc import Callable
from dataclasses import dataclass

from gradrace.compile.jit import FLAG, FLOAT, MATRIX, ROWS, VECTOR, Entry, compiled, jitable_copy
from gradrace.core.arrays import Matrix, Rows, Vector
from gradrace.core.data import DATA, Data, gathered

SIGNATURE = FLOAT(DATA, ROWS, VECTOR, VECTOR, VECTOR, VECTOR, MATRIX, FLAG)
LossGrad = Callable[..., tuple[float, Vector]]
Hessian = Callable[..., Matrix]
log = logging.getLogger("gradrace")


@dataclass(frozen=True)
class Kernel:
    function: Callable[..., float]  # written for the signature, and making no arrays
    has_hessian: bool = False
    has_hvp: bool = False  # if not, it never gets a `v`: two gradients stand in for the product
    scratch: int = 0  # how many numbers of working memory it needs
    # For a tiny model, the kernel of so many runs side by side: see runs/stack.py. Its scratch
    # starts at zero, and beyond its size it has room to list each run's loss at every scoring.
    stacked: Callable[[int], "Kernel"] | None = None

    @staticmethod
    def from_numpy(
        loss_grad: LossGrad, hessian: Hessian | None = None, settings: tuple[float, ...] = ()
    ) -> "NumPyKernel":
        """From plain functions of (w, X, y, *settings) that give means over the rows."""
        written = (loss_grad, hessian) if hessian else (loss_grad,)
        function = summing(settings, loss_grad, hessian)
        return NumPyKernel(function, hessian is not None, written=written, settings=settings)

    @property
    def entry(self) -> Callable[..., float]:
        """What the objective calls."""
        return compiled(self.function, SIGNATURE, _nrt=False)

    @property
    def is_compiled(self) -> bool:
        """If not, the loop runs in Python too."""
        return isinstance(self.entry, Entry)


class ReadyKernel(Kernel):
    """Its function is compiled already, or is to stay in Python."""

    @property
    def entry(self) -> Callable[..., float]:
        return self.function


@dataclass(frozen=True)
class NumPyKernel(Kernel):
    written: tuple[Callable[..., object], ...] = ()  # the functions of `from_numpy`
    settings: tuple[float, ...] = ()

    @property
    def entry(self) -> Callable[..., float]:
        return _compiled(self.settings, *self.written) or self.function


@functools.cache
def _compiled(
    settings: tuple[float, ...], loss_grad: LossGrad, hessian: Hessian | None = None
) -> Entry | None:
    try:
        first = jitable_copy(loss_grad, checked=True)
        second = hessian and jitable_copy(hessian, checked=True)
        return compiled(summing(settings, first, second), SIGNATURE)
    except Exception:  # Numba refuses code with errors of many kinds
        log.warning("Numba cannot compile %s, so it runs slowly.", loss_grad.__qualname__)
        return None


def summing(
    settings: tuple[float, ...], loss_grad: LossGrad, hessian: Hessian | None
) -> Callable[..., float]:
    def kernel(
        data: Data,
        rows: Rows,
        scratch: Vector,
        w: Vector,
        v: Vector,
        g: Vector,
        H: Matrix,
        with_loss: bool,
    ) -> float:
        X, y = gathered(data, rows)
        loss, gradient = loss_grad(w, X, y, *settings)
        if g.size:
            g += y.size * gradient
        if hessian is not None:  # noqa: SIM102 (Numba drops the branch only if it stands alone)
            if H.size:
                H += y.size * hessian(w, X, y, *settings)
        return y.size * loss

    return kernel
