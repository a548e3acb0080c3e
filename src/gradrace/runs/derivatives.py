"""Whether a gradient is that of its function, by central differences.

It is called wrong only on firm evidence: no step size agrees with it, and several in a row agree
on something else. Rounding and kinks give no such evidence: their effect varies with the step.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gradrace.core.arrays import Vector

Function = Callable[[Vector], tuple[float, Vector]]  # gives a value and its supposed gradient

POINTS = 3  # of which two must show the same fault
STEPS = np.geomspace(0.3, 1e-8, 10)  # as shares of the spread
LIKELIEST_FIRST = np.argsort(np.abs(np.log(STEPS / 1e-4)))
TOLERANCE = 1e-4  # leaves room for the 1e-7 that keeps a logarithm finite
FIRMNESS = 20  # how many times the differences' own scatter a fault must be


class Fault(NamedTuple):
    weight: int
    claimed: float
    measured: float


def find_fault(function: Function, centre: Vector, spread: Vector, groups: int) -> Fault | None:
    """At random points around the centre, which itself is often on a kink or has no slope.

    The weights are moved in so many groups. A faulty group is then halved down to one weight.
    """
    random = np.random.default_rng(0)
    points = centre + spread * random.uniform(-1, 1, (POINTS, centre.size))
    probes = [_Probe(w, *function(w)) for w in points]
    probes = [each for each in probes if np.isfinite(each.value + each.gradient.sum())]
    signs = random.choice([-1.0, 1.0], centre.size)

    def fault(weights: range) -> Fault | None:
        direction = np.zeros(centre.size)
        direction[weights] = spread[weights] * signs[weights]
        # A slope may be near 0 by chance, so its size is judged over all the points and weights.
        size = max((np.linalg.norm(each.gradient * direction) for each in probes), default=0.0)
        faults: list[Fault] = []
        for left, probe in zip(range(len(probes), 0, -1), probes, strict=True):
            if len(faults) + left < 2:
                return None
            if (slope := _other_slope(function, probe, direction, TOLERANCE * size)) is not None:
                first = weights[0]
                faults.append(Fault(first, probe.gradient[first], slope / direction[first]))
        if len(faults) < 2:
            return None
        if len(weights) == 1:
            return faults[0]
        return fault(weights[: len(weights) // 2]) or fault(weights[len(weights) // 2 :])

    width = -(-centre.size // groups)
    found = (fault(range(centre.size)[at : at + width]) for at in range(0, centre.size, width))
    return next(filter(None, found), None)


class _Probe(NamedTuple):
    w: Vector
    value: float
    gradient: Vector


def _other_slope(
    function: Function, at: _Probe, direction: Vector, tolerance: float
) -> float | None:
    """The slope along the direction, if it surely is not the one that the gradient gives."""
    is_single = float(np.float32(at.value)) == at.value
    rounding = abs(at.value) * np.finfo(np.float32 if is_single else np.float64).eps / STEPS
    claimed, slopes = at.gradient @ direction, np.empty(len(STEPS))
    for k in LIKELIEST_FIRST:
        step = STEPS[k] * direction
        slopes[k] = (function(at.w + step)[0] - function(at.w - step)[0]) / (2 * STEPS[k])
        if abs(slopes[k] - claimed) + rounding[k] <= tolerance:
            return None
    errors = np.abs(slopes - claimed)
    for k in range(1, len(STEPS) - 1):
        three = slopes[k - 1 : k + 2]
        is_firm = errors[k] > FIRMNESS * max(np.ptp(three), rounding[k])
        is_rounded_away = slopes.any() and not three.all()
        is_contradicted = (FIRMNESS * (errors + rounding) < errors[k])[k:].any()  # by a finer step
        if is_firm and not is_rounded_away and not is_contradicted:
            return float(slopes[k])
    return None
