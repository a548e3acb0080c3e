"""A linear model as the solvers see it: its columns, their penalty, and perhaps an intercept."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from gradrace.core.arrays import Flags, Matrix, Vector, aligned
from gradrace.core.data import Features
from gradrace.core.objective import Objective
from gradrace.datasets.matrix import with_bias

if TYPE_CHECKING:
    from gradrace.models.linear import LinearModel

SEPARATED = 1e-4  # the loss at which to stop where it has no floor but 0


@dataclass(frozen=True, eq=False)
class Design:
    model: "LinearModel"
    l2: Vector  # for each column. One more than X has stands for an intercept, which costs no copy

    @property
    def width(self) -> int:
        return len(self.l2)

    @property
    def has_intercept(self) -> bool:
        return bool(self.width > self.model.X.shape[1])

    @cached_property
    def is_penalized(self) -> bool:
        return bool(self.l2.any())

    @property
    def is_softmax(self) -> bool:
        """If so, adding the same to every class's score changes nothing."""
        return self.model.is_cross_entropy and self.model.outputs > 1

    @cached_property
    def bias(self) -> int | None:
        """The first column of ones that has no penalty."""
        if self.has_intercept:
            return self.width - 1
        is_bias: Flags = self.model.is_bias[: self.width] & (self.l2 == 0)
        return int(is_bias.argmax()) if is_bias.any() else None

    @cached_property
    def f(self) -> Objective:
        f, outputs = self.model.objective(), self.model.outputs
        return f._replace(
            data=f.data._replace(intercept=self.has_intercept),
            penalty=np.tile(self.l2, outputs) if self.is_penalized else np.empty(0),
            gradient=aligned(outputs * self.width),
            size=outputs * self.width,
        )

    def start(self) -> Vector:
        """The best constant scores, if a bias can give them."""
        W = np.zeros((self.model.outputs, self.width))
        if self.bias is not None:
            W[:, self.bias] = self.model.baseline.scores
        return W.ravel()

    def scores(self, w: Vector, stride: int = 1) -> Matrix:
        """With a column for each output."""
        X, W = self.model.X, w.reshape(-1, self.width).T
        rows = X if stride == 1 else X[::stride]
        return np.asarray(rows @ W[: X.shape[1]] + W[X.shape[1] :].sum(axis=0))

    def margins(self, w: Vector) -> Matrix:
        """The scores. In a softmax, those less the score of the row's own class."""
        scores = self.scores(w)
        if self.is_softmax:
            scores -= np.take_along_axis(scores, self.model.y.astype(int)[:, None], axis=1)
        return scores

    def separates(self, loss: float) -> bool:
        """A loss this low proves the classes separable, since one misplaced row would cost ln 2."""
        enough = min(SEPARATED, math.log(2) / len(self.model.y))
        return self.model.is_cross_entropy and not self.is_penalized and loss < enough

    def on(self, X: Features, l2: Vector) -> "Design":
        return Design(self.model.on(X, self.model.y), l2)

    def written_out(self) -> "Design":
        """With any intercept as a column of X."""
        return self.on(with_bias(self.model.X), self.l2) if self.has_intercept else self
