"""Which rows each update sees. The stream depends on the seed alone, never on the optimizer."""

from typing import NamedTuple

import numpy as np
from numba import typeof, types
from numpy.typing import NDArray

from gradrace.compile.jit import FLAG, INT, MATRIX, VECTOR, always_compiled, jitable, prefetch
from gradrace.core.arrays import Integers, Matrix, Vector
from gradrace.settings.keys import SAMPLINGS

SHUFFLE, RANDOM, ORDERED = map(SAMPLINGS.index, ("shuffle", "random", "ordered"))
CACHED = 2**16  # elements of X that stay in the processor's cache
AHEAD = 16  # rows


class Sampler(NamedTuple):
    sampling: int
    order: NDArray[np.int32]
    position: Integers  # one element: where in `order` the next batch starts
    stream: NDArray[np.uint64]  # one element: the generator's state
    X: Matrix  # the batch, copied so that its rows lie together
    y: Vector


def new_sampler(sampling: str, shape: tuple[int, ...], most: int) -> Sampler:
    """A sampler for batches of up to `most` rows, from data of this shape."""
    return Sampler(
        SAMPLINGS.index(sampling),
        np.empty(shape[0] if most else 0, np.int32),
        np.zeros(1, np.int64),
        np.zeros(1, np.uint64),
        np.empty((most, shape[1])),
        np.empty(most),
    )


SAMPLER = typeof(new_sampler(SAMPLINGS[0], (0, 0), 0))


@always_compiled(types.void(SAMPLER, INT, FLAG))
def restart(sampler: Sampler, seed: int, needed: bool) -> None:
    sampler.position[0], sampler.stream[0] = 0, seed
    for i in range(sampler.order.size if needed else 0):
        sampler.order[i] = i


@always_compiled(INT(SAMPLER, MATRIX, VECTOR, INT))
def draw(sampler: Sampler, X: Matrix, y: Vector, size: int) -> int:
    """Copy the next batch into the sampler, and return how many rows it has."""
    order, n, start = sampler.order, y.size, sampler.position[0]
    end = known = min(start + size, n)
    far = X.size > CACHED and sampler.sampling != ORDERED
    if sampler.sampling != ORDERED:
        # A Fisher–Yates shuffle, which goes just far enough to know the rows that come next.
        known = min(end + AHEAD, n) if sampler.sampling == SHUFFLE else end
        for i in range(min(start + AHEAD, n) if start else 0, known):
            j = i + int(_uniform(sampler.stream) * (n - i))
            order[i], order[j] = order[j], order[i]
            if far and i < AHEAD:
                _ask_for(X, y, order[i])
    for i in range(end - start):
        if far and start + i + AHEAD < known:  # waiting for each row would take most of the time
            _ask_for(X, y, order[start + i + AHEAD])
        row = order[start + i]
        sampler.y[i] = y[row]
        source, target = X[row], sampler.X[i]
        for j in range(source.size):
            target[j] = source[j]
    sampler.position[0] = 0 if sampler.sampling == RANDOM or end == n else end
    return int(end - start)


@jitable(_nrt=False, forceinline=True)
def _ask_for(X: Matrix, y: Vector, row: int) -> None:
    d = X.shape[1]
    prefetch(y, row)
    for j in range(0, min(d, 64) + 7, 8):  # the processor follows a longer row by itself
        prefetch(X, row * d + min(j, d - 1))


@jitable(_nrt=False, forceinline=True)
def _uniform(stream: NDArray[np.uint64]) -> float:
    """SplitMix64 (Steele, Lea and Flood, 2014), as a float in [0, 1)."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    z = stream[0]
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(11))) * 2.0**-53
