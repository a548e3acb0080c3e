"""An optimizer's tuning ranges, laid over the unit cube."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gradrace.core.arrays import Matrix, Vector
from gradrace.optimizers.optimizer import Optimizer
from gradrace.results.manifest import Setting

EDGE = 0.05  # of a range


@dataclass(frozen=True)
class Range:
    """Laid over [0, 1]: by log(1 − x) for a decay rate, else by log x if it can be."""

    key: str
    low: float
    high: float
    whole: bool

    def positions(self, values: Vector) -> Vector:
        low, high = self._warp(np.array([self.low, self.high]))
        return (self._warp(values.clip(self.low, self.high)) - float(low)) / float(high - low or 1)

    def values(self, positions: Vector) -> Vector:
        """Rounded, so that a setting can be typed as it is printed."""
        low, high = self._warp(np.array([self.low, self.high]))
        exact = self._unwarp(low + positions * (high - low))
        rounded = exact.round() if self.whole else np.array(list(map(self._rounded, exact)))
        return rounded.clip(self.low, self.high)

    def _rounded(self, x: float) -> float:
        if self._is_decay_rate and x > 0.99:  # here, what matters is the distance to 1
            return round(1 - float(f"{1 - x:.2g}"), 15)
        return float(f"{x:.3g}")

    @property
    def _is_decay_rate(self) -> bool:
        return self.key.startswith(("beta", "decay")) and self.high < 1

    def _warp(self, x: Vector) -> Vector:
        if self._is_decay_rate:
            return -np.log1p(-x)
        return np.log(x) if self.low > 0 else x

    def _unwarp(self, u: Vector) -> Vector:
        if self._is_decay_rate:
            return -np.expm1(-u)
        return np.exp(u) if self.low > 0 else u


class SearchSpace:
    """A trial is a row of values, one for each of `keys`. The full batch is the row count."""

    def __init__(self, optimizer: Optimizer, rows: int) -> None:
        self.rows = rows
        self.keys = (*optimizer.step.settings, "batch_size")
        self._whole = ("batch_size", *optimizer.step.whole)
        self.ranges = [
            Range(key, self._number(key, low), self._number(key, high), key in self._whole)
            for key, (low, high) in optimizer.tune.items()
        ]
        # The first trial. Like any other it may be kept, so it must lie within the ranges.
        first = {key: self._number(key, optimizer.defaults[key]) for key in self.keys}
        first |= {axis.key: min(max(first[axis.key], axis.low), axis.high) for axis in self.ranges}
        self.default = np.array(list(first.values()))

    def values(self, points: Matrix) -> Matrix:
        values = np.tile(self.default, (len(points), 1))
        for axis, positions in zip(self.ranges, points.T, strict=True):
            values[:, self.keys.index(axis.key)] = axis.values(positions)
        return values

    def points(self, values: Matrix) -> Matrix:
        points = np.empty((len(values), len(self.ranges)))
        for i, axis in enumerate(self.ranges):
            points[:, i] = axis.positions(values[:, self.keys.index(axis.key)])
        return points

    def times(self, values: Vector, factors: Mapping[str, float]) -> Vector:
        """The trial with those of these keys that are tuned multiplied, within their ranges."""
        moved = values * [factors.get(key, 1) for key in self.keys]
        trial: Vector = self.values(self.points(moved[None]))[0]
        return trial

    def setting(self, values: Vector) -> Setting:
        """One trial, as keys that `train` takes."""
        return {key: column.tolist()[0] for key, column in self.columns(values[None]).items()}

    def columns(self, values: Matrix) -> dict[str, NDArray[np.generic]]:
        """Many trials, as columns of a table."""
        columns: dict[str, NDArray[np.generic]] = {
            key: column.astype(np.int64) if key in self._whole else column
            for key, column in zip(self.keys, values.T, strict=True)
        }
        sizes = columns["batch_size"].astype(object)
        sizes[sizes == self.rows] = "full"
        return columns | {"batch_size": sizes}

    def is_full_batch(self, values: Vector) -> bool:
        return bool(values[-1] == self.rows)

    @property
    def batch_axis(self) -> int | None:
        """The axis that runs from mini-batches up to the full batch, if there is one."""
        for i, axis in enumerate(self.ranges):
            if axis.key == "batch_size" and axis.low < axis.high == self.rows:
                return i
        return None

    def edges(self, values: Vector) -> list[str]:
        """The keys for which a wider range might do better."""
        keys = []
        for axis, position in zip(self.ranges, self.points(values[None])[0], strict=True):
            least, most = (1, self.rows) if axis.key == "batch_size" else (0, np.inf)
            at_low_end = position < EDGE and axis.low != least and axis.low < axis.high
            at_high_end = position > 1 - EDGE and axis.high < most
            if at_low_end or at_high_end:
                keys.append(axis.key)
        return keys

    def _number(self, key: str, value: float | str) -> float:
        if key != "batch_size":
            return float(value)
        return self.rows if value == "full" else min(float(value), self.rows)
