"""How sure a median over independent studies is. Nothing here assumes a distribution."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from gradrace.core.arrays import Matrix, Vector
from gradrace.results.stats import median

LEVEL = 0.95
FEWEST_STUDIES = 5  # with fewer, even their whole range covers the median under 90% of the time


@dataclass(frozen=True)
class Estimate:
    """A cost in each study. The truth lies between `least` and `most`, which may be infinite."""

    least: Vector
    most: Vector
    median: float

    @classmethod
    def of_runs(cls, least: Matrix, costs: Matrix, most: Matrix) -> "Estimate":
        """Each has a row for each study. Too few studies for an interval give all runs' range."""
        middle = float(median(median(costs)))
        if len(costs) < FEWEST_STUDIES:
            return cls(least.min(axis=1), most.max(axis=1), middle)
        return cls(median(least), median(most), middle)

    def interval(self) -> tuple[float, float]:
        """Of twelve studies, the third lowest and the third highest."""
        rank = _rank(len(self.most))
        return float(np.sort(self.least)[rank - 1]), float(np.sort(self.most)[-rank])

    def ratio_interval(self, other: "Estimate") -> tuple[float, float]:
        """For this cost over the other, from the ratios of all pairs of studies (Moses, 1953)."""
        n = len(self.most)
        mann_whitney = math.floor(n * n / 2 - 1.96 * math.sqrt(n * n * (2 * n + 1) / 12))
        # That rank takes both racers to vary alike. The second holds if only one of them does.
        rank = max(1, min(mann_whitney, n * _rank(n)))
        with np.errstate(divide="ignore", invalid="ignore"):
            lows = np.nan_to_num(np.divide.outer(self.least, other.most), nan=0, posinf=np.inf)
            highs = np.divide.outer(self.most, other.least)
        highs[np.isnan(highs)] = np.inf
        return float(np.sort(lows, axis=None)[rank - 1]), float(np.sort(highs, axis=None)[-rank])


def level(studies: int) -> str:
    """What the intervals over this many studies are to be called."""
    return f"{min(LEVEL, 1 - 2 * 0.5**studies):.0%}" if studies >= FEWEST_STUDIES else "range"


@functools.cache
def share_interval(share: float, studies: int) -> tuple[float, float]:
    """Wilson's interval. The runs of a study share a setting, so each study counts once."""
    from scipy.stats import binomtest  # slow to import, and only a race needs it

    count = round(share * studies, 9)
    low, high = (
        binomtest(whole, studies).proportion_ci(LEVEL, method="wilson")
        for whole in (math.floor(count), math.ceil(count))
    )
    return float(low.low), float(high.high)


@functools.cache
def _rank(studies: int) -> int:
    """Which of the sorted studies bound the median, counted from either end."""
    from scipy.stats import quantile_test

    low = quantile_test(np.arange(1.0, studies + 1)).confidence_interval(LEVEL).low
    return 1 if math.isnan(low) else int(low)
