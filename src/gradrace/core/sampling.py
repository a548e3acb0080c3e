"""Which rows each update sees. The stream depends on the seed alone, never on the optimizer."""

from typing import NamedTuple

import numpy as np
from numba import typeof, types
from numpy.typing import NDArray

from gradrace.compile.jit import FLAG, INT, always_compiled, jitable, prefetch
from gradrace.core.arrays import Integers, Rows, aligned
from gradrace.core.data import AHEAD, DATA, Data, ask_for
from gradrace.settings.keys import SAMPLINGS

SHUFFLE, RANDOM, ORDERED = map(SAMPLINGS.index, ("shuffle", "random", "ordered"))


class Sampler(NamedTuple):
    sampling: int
    order: Rows
    position: Integers  # one element: where in `order` the next batch starts
    stream: NDArray[np.uint64]  # one element: the generator's state


def new_sampler(sampling: str, rows: int) -> Sampler:
    order = aligned(rows // 2 + 1).view(np.int32)[:rows]
    position, stream = aligned(1).view(np.int64), aligned(1).view(np.uint64)
    return Sampler(SAMPLINGS.index(sampling), order, position, stream)


SAMPLER = typeof(new_sampler(SAMPLINGS[0], 0))


@always_compiled(types.void(SAMPLER, INT, FLAG))
def restart(sampler: Sampler, seed: int, needed: bool) -> None:
    sampler.position[0], sampler.stream[0] = 0, seed
    for i in range(sampler.order.size if needed else 0):
        sampler.order[i] = i


@always_compiled(types.UniTuple(INT, 2)(SAMPLER, DATA, INT))
def draw(sampler: Sampler, data: Data, size: int) -> tuple[int, int]:
    """Where in `sampler.order` the next batch starts and ends."""
    order, n, start = sampler.order, sampler.order.size, sampler.position[0]
    end = min(start + size, n)
    if sampler.sampling != ORDERED:
        # A Fisher–Yates shuffle, which goes just far enough to know the rows that come next.
        known = min(end + AHEAD, n) if sampler.sampling == SHUFFLE else end
        state = sampler.stream[0]
        for i in range(min(start + AHEAD, n) if start else 0, known):
            state += np.uint64(0x9E3779B97F4A7C15)
            j = np.uint64(i + int(_uniform(state) * (n - i)))  # unsigned, so it needs no wrapping
            order[i], order[j] = order[j], order[i]
            if i < AHEAD or i >= end:  # a kernel asks for the others
                ask_for(data, order[i])
                prefetch(data.y, order[i])
        sampler.stream[0] = state
    sampler.position[0] = 0 if sampler.sampling == RANDOM or end == n else end
    return start, end


@jitable(_nrt=False, forceinline=True)
def _uniform(z: np.uint64) -> float:
    """SplitMix64's (Steele, Lea and Flood, 2014) output for this state, as a float in [0, 1)."""
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(11))) * 2.0**-53
