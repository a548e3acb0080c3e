"""Medians over seeds, and how sure they are. A run that missed costs infinity."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]

RESAMPLES = 2000
Z = 1.959964  # 95% of a normal distribution lies within this many standard deviations


def median(values: Any) -> Any:
    """Along the last axis. The upper middle value, so it is finite only if most seeds arrived."""
    return np.sort(values).take(np.shape(values)[-1] // 2, axis=-1)


def resampled_medians(costs: Vector) -> Vector:
    """A bootstrap over seeds. Every racer gets the same draws, so differences are paired."""
    draws = np.random.default_rng(0).integers(len(costs), size=(RESAMPLES, len(costs)))
    return np.asarray(median(costs[draws]))


def interval(least: Vector, most: Vector) -> tuple[float, float]:
    """The middle 95% of samples that are known within bounds. Infinities forbid interpolation."""
    outside = len(least) // 40
    return float(np.sort(least)[outside]), float(np.sort(most)[-1 - outside])


def difference(a: Vector, b: Vector) -> Vector:
    """a − b, where two misses are a tie."""
    return np.subtract(a, b, out=np.zeros_like(a), where=a != b)


def wilson(share: float, n: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share of n seeds."""
    centre, spread = share + Z**2 / (2 * n), Z * np.sqrt(share * (1 - share) / n + (Z / n) ** 2 / 4)
    low, high = np.clip((centre + np.array([-spread, spread])) / (1 + Z**2 / n), 0, 1).round(12)
    return float(low), float(high)
