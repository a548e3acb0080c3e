"""Products of rows with weights. They allocate nothing."""

from gradrace.compile.jit import SUMS, jitable
from gradrace.core.arrays import Matrix, Rows, Vector

inner = jitable(fastmath=SUMS, forceinline=True, _nrt=False)


@inner
def total(x: Vector) -> float:
    result = 0.0
    for i in range(x.size):
        result += x[i]
    return result


@inner
def add_dots(A: Matrix, rows: Rows, x: Vector, out: Vector) -> None:
    """out += A[rows] x, four rows at a time."""
    fours = out.size - out.size % 4
    for i in range(0, fours, 4):
        a, b, c, d = A[rows[i]], A[rows[i + 1]], A[rows[i + 2]], A[rows[i + 3]]
        p = q = r = s = 0.0
        for j in range(x.size):
            p, q, r, s = p + a[j] * x[j], q + b[j] * x[j], r + c[j] * x[j], s + d[j] * x[j]
        out[i] += p
        out[i + 1] += q
        out[i + 2] += r
        out[i + 3] += s
    for i in range(fours, out.size):
        a, p = A[rows[i]], 0.0
        for j in range(x.size):
            p += a[j] * x[j]
        out[i] += p


@inner
def add_combination(A: Matrix, rows: Rows, x: Vector, out: Vector) -> None:
    """out += A[rows]ᵀ x, four rows at a time."""
    fours = x.size - x.size % 4
    for i in range(0, fours, 4):
        a, b, c, d = A[rows[i]], A[rows[i + 1]], A[rows[i + 2]], A[rows[i + 3]]
        p, q, r, s = x[i], x[i + 1], x[i + 2], x[i + 3]
        for j in range(out.size):
            out[j] += p * a[j] + q * b[j] + r * c[j] + s * d[j]
    for i in range(fours, x.size):
        a, p = A[rows[i]], x[i]
        for j in range(out.size):
            out[j] += p * a[j]
