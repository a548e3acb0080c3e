"""Models that every run starts at the same point, and among them those that have no data."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import Self, cast

import numpy as np

from gradrace.core.arrays import Vector
from gradrace.core.blocks import Shape
from gradrace.core.problem import Problem


@dataclass(frozen=True, eq=False)
class FixedStart(Problem):
    """Every seed starts at one point, and gaps start from the loss there."""

    init: tuple[float, ...] | None = field(default=None, kw_only=True)  # in place of the usual

    @property
    @abstractmethod
    def usual_start(self) -> Vector: ...

    @property
    def shapes(self) -> list[Shape]:
        return [self.usual_start.shape]

    def starting_at(self, init: object) -> Self:
        """Given the key `init`. Weights that do not fit are refused along with the other keys."""
        weights = (0.0,) * self.size if init == "zeros" else init
        fits = isinstance(weights, tuple) and len(weights) == self.size
        return replace(self, init=cast(tuple[float, ...], weights)) if fits else self

    def random_start(self, random: np.random.Generator) -> Vector:
        return np.array(self.init or self.usual_start, np.float64)

    def trivial_loss(self, l2: float) -> float:
        return self.objective(l2).loss(self.start("normal", 0))


class Landscape(FixedStart):
    """A function of the weights alone. To the engine it has one row, so every batch is full."""
