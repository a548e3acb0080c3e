"""What a linear model does with a block of rows, for each way that X is stored.

W has a row of weights for each output. Z has a row for each output too, padded, with a number for
each of the block's rows. `room` is working memory, which keeps what `add_scores` left there.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gradrace.compile.lapack import AS_IS, LOWER, dsyrk
from gradrace.core.arrays import Matrix, Rows, Vector, aligned
from gradrace.core.data import AHEAD, CACHED, NO_PANELS, Data, are_in_order, ask_for
from gradrace.models.kernels.matrices import add_product, gather, padded, transpose
from gradrace.models.kernels.products import add_combination, add_dots, inner, total

BLOCK = 256  # rows, at most


class Layout(NamedTuple):
    add_scores: Callable[[Data, Rows, Vector, Vector, Vector], None]  # Z += W Xᵀ
    add_gradient: Callable[[Data, Rows, Vector, Vector, Vector], None]  # W += Z X
    # H += sign Xᵀ diag(c) X, in the upper triangle of the square that starts at `corner`
    add_curvature: Callable[[Data, Rows, Vector, float, Matrix, tuple[int, int], Vector], None]


def transposed_panels(X: Matrix) -> Matrix:
    """Each block of X transposed, since short rows vectorize badly. Empty if not worth the copy."""
    n, d = X.shape
    if n < 2 * d or X.nbytes > 2**20:
        return NO_PANELS
    whole_blocks = np.zeros((n + -n % BLOCK, d))
    whole_blocks[:n] = X
    panels = aligned(whole_blocks.size).reshape(-1, d, BLOCK)
    panels[:] = whole_blocks.reshape(-1, BLOCK, d).transpose(0, 2, 1)
    return panels


@inner
def _has_panel(data: Data, rows: Rows) -> bool:
    """A thread's share of the rows may start inside a panel."""
    return data.panels.size > 0 and are_in_order(data, rows) and rows[0] % BLOCK == 0


@inner
def _row_scores(data: Data, rows: Rows, w: Vector, z: Vector, room: Vector) -> None:
    columns, z = data.X.shape[1], z[: rows.size]
    if _has_panel(data, rows):
        add_combination(data.panels[rows[0] // BLOCK], data.every, w[:columns], z)
    else:
        # Scattered rows are asked for a few at a time, since the processor's queue is short.
        is_scattered = data.X.size > CACHED and not are_in_order(data, rows)
        size = 4 if is_scattered else BLOCK
        for start in range(0, rows.size, size):
            for row in rows[start + AHEAD : start + AHEAD + size * is_scattered]:
                ask_for(data, row)
            add_dots(data.X, rows[start : start + size], w[:columns], z[start : start + size])
    if data.intercept:
        for i in range(z.size):
            z[i] += w[columns]


@inner
def _row_gradient(data: Data, rows: Rows, z: Vector, g: Vector, room: Vector) -> None:
    columns, z = data.X.shape[1], z[: rows.size]
    if _has_panel(data, rows):
        add_dots(data.panels[rows[0] // BLOCK], data.every, z, g[:columns])
    else:
        add_combination(data.X, rows, z, g[:columns])
    if data.intercept:
        g[columns] += total(z)


@inner
def _dense_curvature(
    data: Data, rows: Rows, c: Vector, sign: float, H: Matrix, corner: tuple[int, int], room: Vector
) -> None:
    """One symmetric product of scaled rows."""
    columns = data.X.shape[1]
    width = columns + data.intercept
    for i in range(rows.size):
        c[i] = math.sqrt(c[i])
    for i in range(rows.size):
        root, row, target = c[i], data.X[rows[i]], room[i * width :]
        for j in range(columns):
            target[j] = root * row[j]
        if data.intercept:
            target[columns] = root
    square = H[corner[0]][corner[1] :]
    dsyrk((LOWER, AS_IS, width, rows.size, sign, room, width, 1.0, square, len(H)))


@inner
def _tiled_scores(data: Data, rows: Rows, W: Vector, Z: Vector, room: Vector) -> None:
    width, n = data.X.shape[1] + data.intercept, padded(rows.size)
    transposed = room[n * padded(width) :]
    gather(data, rows, room)
    transpose(room, rows.size, width, transposed)
    add_product((W.size // width, width, n), W, (width, 1), transposed, Z, n)


@inner
def _tiled_gradient(data: Data, rows: Rows, Z: Vector, G: Vector, room: Vector) -> None:
    width = data.X.shape[1] + data.intercept
    add_product((G.size // width, rows.size, width), Z, (padded(rows.size), 1), room, G, width)


@inner
def _entries(data: Data, row: int) -> tuple[Vector, NDArray[np.uint32]]:
    start, end = data.starts[row], data.starts[row + 1]
    return data.values[start:end], data.columns[start:end]


@inner
def _sparse_scores(data: Data, rows: Rows, W: Vector, Z: Vector, room: Vector) -> None:
    width = data.X.shape[1] + data.intercept
    for k in range(W.size // width):
        w, z = W[k * width :], Z[k * padded(rows.size) :]
        for i in range(rows.size):
            values, columns = _entries(data, rows[i])
            score = w[width - 1] if data.intercept else 0.0
            for j in range(values.size):
                score += values[j] * w[columns[j]]
            z[i] += score


@inner
def _sparse_gradient(data: Data, rows: Rows, Z: Vector, G: Vector, room: Vector) -> None:
    width = data.X.shape[1] + data.intercept
    for k in range(G.size // width):
        g, z = G[k * width :], Z[k * padded(rows.size) :]
        for i in range(rows.size):
            (values, columns), slope = _entries(data, rows[i]), z[i]
            for j in range(values.size):
                g[columns[j]] += slope * values[j]
        if data.intercept:
            g[width - 1] += total(z[: rows.size])


@inner
def _sparse_curvature(
    data: Data, rows: Rows, c: Vector, sign: float, H: Matrix, corner: tuple[int, int], room: Vector
) -> None:
    """A row's columns are sorted, so its pairs of entries fall in the upper triangle."""
    (top, left), last = corner, data.X.shape[1]
    for i in range(rows.size):
        values, columns = _entries(data, rows[i])
        for j in range(values.size):
            scaled, target = sign * c[i] * values[j], H[top + columns[j]][left:]
            later_values, later_columns = values[j:], columns[j:]
            for k in range(later_values.size):
                target[later_columns[k]] += scaled * later_values[k]
            if data.intercept:
                target[last] += scaled
    if data.intercept:
        H[top + last, left + last] += sign * total(c[: rows.size])


DENSE = Layout(_row_scores, _row_gradient, _dense_curvature)  # for one output
TILED = Layout(_tiled_scores, _tiled_gradient, _dense_curvature)  # for several
SPARSE = Layout(_sparse_scores, _sparse_gradient, _sparse_curvature)
