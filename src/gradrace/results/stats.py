"""Figures over seeds. A run that missed costs infinity."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

TAIL = 0.9
DEADLINE = 0.8  # of a race's budget. The rest of it shows that a run stays below the threshold.


def median(values: ArrayLike) -> Any:
    """Along the last axis. The upper middle value, so it is finite only if most seeds arrived."""
    return np.sort(values).take(np.shape(values)[-1] // 2, axis=-1)


def tail(costs: ArrayLike) -> float:
    """What all but the slowest tenth of the runs needed, which a median hides."""
    filled = np.nan_to_num(np.asarray(costs, float), nan=np.inf, posinf=np.inf)
    return float(np.quantile(filled, TAIL, method="inverted_cdf"))
