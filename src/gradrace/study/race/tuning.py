"""Tuning trials go half across the declared ranges, half ever closer to the best."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gradrace.core.arrays import Matrix
from gradrace.study.optimizers import Optimizer
from gradrace.study.results import stack

Setting = dict[str, Any]
Entrant = tuple[Optimizer, Setting]
# Trains the entrants under a progress label. Gives each one's median work and median final loss.
Score = Callable[[list[Entrant], str], Iterable[tuple[float, float]]]

RADII = (0.25, 0.15, 0.08)  # of a range, to either side of the best value, in each later round
EDGE = 0.05  # of a range


def tune(
    racers: Sequence[Optimizer], rows: int, trials: int, seed: int, score: Score
) -> tuple[pd.DataFrame, dict[str, Setting]]:
    """The table of all trials, and each racer's best setting."""
    tried: dict[str, list[tuple[float, float, Setting]]] = {racer.name: [] for racer in racers}

    def attempt(label: str, entrants: list[Entrant]) -> dict[str, Setting]:
        for (work, loss), (racer, setting) in zip(score(entrants, label), entrants, strict=True):
            tried[racer.name].append((work, loss, setting))
        # The final loss breaks ties, and guides the search while no trial has arrived.
        return {name: min(t, key=lambda x: (x[0], round(x[1], 12)))[2] for name, t in tried.items()}

    later = trials // 2
    best = attempt("Tuning", [(o, s) for o in racers for s in _wide(o, rows, trials - later, seed)])
    for turn in range(len(RADII)):
        entrants = [(o, s) for o in racers for s in _near(o, rows, later, turn, best[o.name])]
        best = attempt(f"Refining {turn + 1}", entrants)
    parts = [
        {"optimizer": name, "trial": [i], "best": s is best[name], "work": work, "loss": loss, **s}
        for name, attempts in tried.items()
        for i, (work, loss, s) in enumerate(attempts)
    ]
    return stack(parts, "trial"), best


@dataclass(frozen=True)
class Scale:
    """A range, laid over [0, 1]: by log(1 − x) for a decay rate, else by log x if it can be."""

    key: str
    low: float
    high: float
    whole: bool
    rows: int

    def _maps(self) -> tuple[Any, Any]:
        """To the scale on which trials are evenly spread, and back."""
        if self.key.startswith(("beta", "decay")) and self.high < 1:
            return (lambda x: -np.log1p(-x)), (lambda u: -np.expm1(-u))
        return (np.log, np.exp) if self.low > 0 else (float, float)

    def position(self, value: Any) -> float:
        x = np.clip(self.rows if value == "full" else value, self.low, self.high)
        low, at, high = map(self._maps()[0], (self.low, x, self.high))
        return float((at - low) / (high - low)) if high > low else 0.5

    def value(self, position: float) -> Any:
        there, back = self._maps()
        x = float(back((1 - position) * there(self.low) + position * there(self.high)))
        if self.whole:
            return "full" if self.key == "batch_size" and round(x) >= self.rows else round(x)
        return float(np.clip(float(f"{x:.3g}"), self.low, self.high))

    def at_edge(self, value: Any) -> bool:
        """Whether a wider range might do better. Nothing lies beyond 0, one row or all rows."""
        least, most = (1, self.rows) if self.key == "batch_size" else (0, np.inf)
        at = self.position(value)
        return (at < EDGE and self.low != least) or (at > 1 - EDGE and self.high < most)


def _scales(optimizer: Optimizer, rows: int) -> list[Scale]:
    def ends(key: str) -> list[float]:
        limit = rows if key == "batch_size" else np.inf
        return [rows if end == "full" else min(end, limit) for end in optimizer.tune[key]]

    whole = ("batch_size", *optimizer.step.whole)
    return [Scale(key, ends(key)[0], ends(key)[1], key in whole, rows) for key in optimizer.tune]


def _wide(optimizer: Optimizer, rows: int, count: int, seed: int) -> list[Setting]:
    """The defaults, then points spread over the whole of the ranges, shifted by the seed."""
    shift = np.random.default_rng(seed).random(len(optimizer.tune))
    points = (_spread(optimizer, count - 1) + shift) % 1
    return [dict(optimizer.defaults), *_settings(optimizer, rows, points)]


def _near(optimizer: Optimizer, rows: int, count: int, turn: int, best: Setting) -> list[Setting]:
    """One round's share of `count` points, around the best setting so far."""
    centre = np.array([scale.position(best[scale.key]) for scale in _scales(optimizer, rows)])
    offsets = 2 * _spread(optimizer, count + 1)[1:] - 1  # the first would be the centre
    own = np.array_split(offsets, len(RADII))[turn]
    return _settings(optimizer, rows, np.clip(centre + RADII[turn] * own, 0, 1))


def edges(optimizer: Optimizer, rows: int, best: Setting) -> list[str]:
    return [scale.key for scale in _scales(optimizer, rows) if scale.at_edge(best[scale.key])]


def _spread(optimizer: Optimizer, count: int) -> Matrix:
    from scipy.stats import qmc  # slow to import, and only a race needs it

    points = qmc.Halton(max(1, len(optimizer.tune)), scramble=False).random(count + 1)
    return np.array(points[1:, : len(optimizer.tune)])


def _settings(optimizer: Optimizer, rows: int, points: Matrix) -> list[Setting]:
    axes = _scales(optimizer, rows)
    return [
        dict(optimizer.defaults) | {s.key: s.value(at) for s, at in zip(axes, point, strict=True)}
        for point in points
    ]
