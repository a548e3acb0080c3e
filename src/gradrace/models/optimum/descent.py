"""Weights on their way to the optimum, and the steps that move them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gradrace.core.arrays import Vector
from gradrace.core.descent import backtrack, two_loop
from gradrace.core.objective import Objective
from gradrace.core.optimum import Kind, Optimum
from gradrace.models.optimum.design import Design
from gradrace.models.optimum.preconditioners import Preconditioner

CONVERGED = 1e-9  # squared Newton decrement, about twice the gap that is left
MEMORY = 10  # of L-BFGS


class Descent:
    """The weights so far, with their loss and gradient."""

    def __init__(self, design: Design, most_updates: int) -> None:
        self.design, self.f, self.most_updates = design, design.f, most_updates
        self.w = design.start()
        loss, self.g = self.f.loss_grad(self.w)
        self.losses = [loss]

    @property
    def loss(self) -> float:
        return self.losses[-1]

    @property
    def unit(self) -> float:
        """What gaps are measured by, since a model's losses may be of any size."""
        return max(abs(self.loss), min(abs(self.losses[0]), 1.0)) or 1.0

    @property
    def tolerance(self) -> float:
        return CONVERGED * self.unit

    @property
    def spent(self) -> bool:
        return len(self.losses) > self.most_updates

    @property
    def separated(self) -> bool:
        return self.design.separates(self.loss)

    def conclude(
        self, kind: Kind, decrement: float | None = None, bound: float | None = None
    ) -> Optimum:
        if self.separated:
            return Optimum(0.0, "separable")
        return Optimum(self.loss, kind, float(np.linalg.norm(self.g)), decrement, bound=bound)

    def move(self, w: Vector, loss: float, g: Vector) -> None:
        self.w, self.g = w, g
        self.losses.append(loss)

    def search(self, step: Vector) -> None:
        """Take the step, or as much of it as pays."""
        self.move(*backtrack(self.f, self.w, self.loss, self.g, step, 1.0))

    def lbfgs(self, preconditioner: Preconditioner, updates: int) -> Iterator[float]:
        """Yield the squared norm of the preconditioned gradient: now, and after each update."""
        loss, g = self.loss, preconditioner.to_gradient(self.g)
        v, (S, Y) = np.zeros(len(g)), np.zeros((2, MEMORY, len(g)))
        f: Any = Preconditioned(self.f, self.w, preconditioner)
        yield float(g @ g)
        for t in range(updates):
            if self.spent or self.separated:
                return
            direction = two_loop(g, S, Y, t)
            moved, loss, g_moved = backtrack(f, v, loss, g, direction, 1.0)
            if moved is v:  # the line search found nothing
                return
            S[t % MEMORY], Y[t % MEMORY] = moved - v, g_moved - g
            v, g = moved, g_moved
            self.move(f.w, loss, f.g)
            yield float(g @ g)


class Preconditioned:
    """The objective in the new variables. It keeps the last w and g."""

    def __init__(self, f: Objective, origin: Vector, preconditioner: Preconditioner) -> None:
        self.f, self.origin, self.preconditioner = f, origin, preconditioner

    def loss_grad(self, v: Vector) -> tuple[float, Vector]:
        self.w = self.origin + self.preconditioner.to_weights(v)
        loss, self.g = self.f.loss_grad(self.w)
        return loss, self.preconditioner.to_gradient(self.g)
