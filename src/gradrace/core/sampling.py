"""Which rows each update sees. The stream depends on the seed alone, never on the optimizer."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gradrace.core.arrays import Integers, Matrix, Vector
from gradrace.core.jit import jitable

SAMPLINGS = ("shuffle", "random", "ordered")
SHUFFLE, RANDOM, ORDERED = range(3)


class Sampler(NamedTuple):
    sampling: int
    order: Integers
    position: Integers  # one element: where in `order` the next batch starts
    stream: NDArray[np.uint64]  # one element: the generator's state
    X: Matrix  # the batch, copied so that its rows lie together
    y: Vector


def new_sampler(sampling: str, shape: tuple[int, ...], most: int) -> Sampler:
    """A sampler for batches of up to `most` rows, from data of this shape."""
    return Sampler(
        SAMPLINGS.index(sampling),
        np.arange(shape[0] if most else 0),
        np.zeros(1, np.int64),
        np.zeros(1, np.uint64),
        np.empty((most, shape[1])),
        np.empty(most),
    )


@jitable(_nrt=False)
def restart(sampler: Sampler, seed: int, needed: bool) -> None:
    sampler.position[0], sampler.stream[0] = 0, seed
    for i in range(sampler.order.size if needed else 0):
        sampler.order[i] = i


@jitable(_nrt=False)
def draw(sampler: Sampler, X: Matrix, y: Vector, size: int) -> int:
    """Copy the next batch into the sampler, and return how many rows it has."""
    order, start = sampler.order, sampler.position[0]
    end = min(start + size, y.size)
    if sampler.sampling != ORDERED:
        for i in range(start, end):  # a Fisher–Yates shuffle, one batch at a time
            j = i + int(_uniform(sampler.stream) * (y.size - i))
            order[i], order[j] = order[j], order[i]
    for i in range(end - start):
        row = order[start + i]
        sampler.y[i] = y[row]
        source, target = X[row], sampler.X[i]
        for j in range(source.size):
            target[j] = source[j]
    sampler.position[0] = 0 if sampler.sampling == RANDOM or end == y.size else end
    return int(end - start)


@jitable(_nrt=False, forceinline=True)
def _uniform(stream: NDArray[np.uint64]) -> float:
    """SplitMix64 (Steele, Lea and Flood, 2014), as a float in [0, 1)."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    z = stream[0]
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(11))) * 2.0**-53
