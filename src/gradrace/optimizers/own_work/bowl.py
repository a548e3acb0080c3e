"""The objective that a rule is handed while its arithmetic is counted."""

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from gradrace.core.arrays import Integers, Matrix, Vector
from gradrace.core.blocks import Shape, split
from gradrace.optimizers.own_work.meter import Meter

ROWS, BATCH = 256, 8


class Bowl:
    """A quadratic of any size, with the documented part of the objective and nothing else."""

    sampled = False
    n = ROWS

    def __init__(self, meter: Meter, shapes: Sequence[Shape], rows: range = range(BATCH)) -> None:
        self._meter, self._shapes, self._rows, self.size = meter, shapes, rows, meter.size
        self._curvature = np.linspace(0.1, 1, meter.size)

    @property
    def rows(self) -> Integers:
        return np.array(self._rows)

    @property
    def full(self) -> "Bowl":
        return Bowl(self._meter, self._shapes, range(ROWS))

    def row(self, i: int) -> "Bowl":
        return Bowl(self._meter, self._shapes, range(i, i + 1))

    def blocks(self, w: Vector) -> list[Matrix]:
        return split(w, self._shapes)

    def matrices(self, w: Vector) -> list[Matrix]:
        return [block.reshape(len(block), -1) for block in self.blocks(w) if block.ndim > 1]

    def charge(self, operations: float) -> None:
        self._meter.charge(operations)

    def loss_grad(self, w: Vector) -> tuple[float, Vector]:
        self._meter.earn(self.size)
        offset = np.asarray(w) - 1
        g = self._curvature * offset
        return float(g @ offset / 2), self._meter.watched(g)

    def loss(self, w: Vector) -> float:
        return self.loss_grad(w)[0]

    def grad(self, w: Vector) -> Vector:
        return self.loss_grad(w)[1]

    def hessian(self, w: Vector) -> Any:
        self._meter.earn(self.size**2)
        return self._meter.watched(np.diag(self._curvature))

    def hvp(self, w: Vector, v: Vector) -> Any:
        self._meter.earn(self.size)
        return self._meter.watched(self._curvature * np.asarray(v))

    def grad_hessian(self, w: Vector) -> tuple[Vector, Matrix]:
        return self.grad(w), self.hessian(w)

    def solve(self, H: Matrix, g: Vector) -> Any:
        self._meter.earn(self.size)
        return self._meter.watched(np.asarray(g) / np.asarray(H).diagonal())

    def __getattr__(self, name: str) -> NoReturn:
        self._meter.refuse(f"it reads f.{name} {{}}, and so goes around the counting")

    def __getitem__(self, index: object) -> NoReturn:
        self._meter.refuse("it takes f apart {}, and so goes around the counting")
