"""Work is counted in arithmetic operations. A race is decided on it."""

from typing import NamedTuple

from gradrace.compile.jit import jitable

NONLINEARITY = 20  # operations in one row's exponential and what goes with it
CLIPPING = 3  # operations for each weight: the norm, and the scaling
LARGE = 2**23  # operations from which an evaluation is worth sharing among threads

# An objective's `counts`: rows seen by each kind of evaluation, solves, and operations.
LOSSES, GRADIENTS, HESSIANS, SOLVES, OPERATIONS = COUNTERS = range(5)


class RowCosts(NamedTuple):
    """Operations for each row."""

    loss: float
    gradient: float  # with or without the loss
    hessian: float  # on top of either
    hvp: float  # a Hessian times a vector


@jitable()
def solve_cost(d: int) -> float:
    return d**3 / 3 + 2 * d**2
