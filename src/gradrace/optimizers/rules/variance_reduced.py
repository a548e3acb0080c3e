"""Rules that cancel a batch's noise with gradients from earlier updates."""

import numpy as np

from gradrace.core.arrays import Matrix, Vector, Vectors
from gradrace.core.objective import Objective
from gradrace.optimizers.declared import declare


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
