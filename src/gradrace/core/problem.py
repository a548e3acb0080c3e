"""A model on its rows: all that the engine may ask of it. It is built once, and handed down.

A model is a subclass with its own settings as further fields. It must say how many weights it has,
and give its loss and gradient. Everything else has a default.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from gradrace.compile.jit import Entry, compiled
from gradrace.core import solve
from gradrace.core.arrays import Flags, Matrix, Vector, aligned
from gradrace.core.blocks import Scalar, Shape, packed, size_of, split
from gradrace.core.data import Data, Features, data_of
from gradrace.core.kernel import Kernel
from gradrace.core.objective import Objective
from gradrace.core.optimum import Optimum
from gradrace.core.threads import shared_among_cores
from gradrace.core.work import COUNTERS, LARGE, NONLINEARITY, RowCosts

MOST_WEIGHTS = 10_000  # for a Hessian: 0.8 GB, and seconds for each solve


@dataclass(frozen=True, eq=False)
class Problem(ABC):
    X: Features
    y: Vector
    classes: int = field(default=2, kw_only=True)  # how many. It is 0 where the labels are numbers

    labels: ClassVar[Literal["classes", "numbers"]] = "classes"  # 0, 1, 2, …; or in their own units
    takes_sparse: ClassVar[bool] = False
    # Whether a NaN or an infinity anywhere in X is sure to show in the loss. That saves a pass.
    exposes_bad_cells: ClassVar[bool] = False

    def __post_init__(self) -> None:
        # Compiled entries check nothing, so this is where arrays are held to their form.
        X, y = self.X, self.y
        if not isinstance(X, np.ndarray) and not (self.takes_sparse and X.has_canonical_format):
            raise ValueError("this model takes no sparse X, or X is not sorted CSR")
        plain = all(a.dtype == np.float64 and a.flags.c_contiguous for a in (self.entries, y))
        if not plain or X.ndim != 2 or y.shape != X.shape[:1]:
            raise ValueError("X must be a C-ordered float64 matrix, with a label for each row")

    @classmethod
    def for_classes(cls, classes: int) -> "type[Problem]":
        """The class to build. A model may have a relative for many classes."""
        return cls

    @property
    @abstractmethod
    def shapes(self) -> list[Shape]:
        """Of the weights' blocks, such as layers, in their order in the flat vector."""

    @property
    @abstractmethod
    def kernel(self) -> Kernel:
        """The loss and its derivatives. `Kernel.from_numpy` makes one of plain functions."""

    @cached_property
    def is_bias(self) -> Flags:
        """For each weight, whether `l2` leaves it alone."""
        return np.zeros(self.size, bool)

    @property
    def costs(self) -> RowCosts:
        """The operations that each row is charged, for models that use each weight once."""
        d = self.size
        gradient = 4.0 * d + NONLINEARITY
        return RowCosts(2.0 * d + NONLINEARITY, gradient, d * (d + 2.0), 2 * gradient)

    def random_start(self, random: np.random.Generator) -> Vector:
        return 0.01 * random.standard_normal(self.size)

    def trivial_loss(self, l2: float) -> float:
        """The loss of a model that has learned nothing. Gaps start here."""
        return self.objective().loss(np.zeros(self.size))

    def optimum(self, l2: float) -> Optimum | None:
        """The least loss, if it can be computed. Otherwise a pilot finds a best known one."""
        return None

    def classify(self, w: Vector) -> Vector | None:
        """The number of each row's class, if the model is a classifier."""
        return None

    def predict(self, w: Vector) -> Vector | None:
        """The number that it gives each row, if the model is a regression."""
        return None

    def parameters(self, w: Vector) -> list[Matrix]:
        """The weights in PyTorch's order and shapes, where those differ from `shapes`."""
        return self.blocks(w)

    def weight_names(self, columns: tuple[str, ...]) -> list[str] | None:
        return None

    def lay_out(self, data: Data) -> Data:
        """The data, with whatever else the kernel wants to find there."""
        return data

    # What follows is the same for every model.

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.X, np.ndarray)

    @property
    def entries(self) -> Vector:
        """The numbers that X stores."""
        return self.X if isinstance(self.X, np.ndarray) else self.X.data

    @cached_property
    def size(self) -> int:
        """The number of weights."""
        return size_of(self.shapes)

    def blocks(self, w: NDArray[Scalar]) -> list[NDArray[Scalar]]:
        """The weights as views, one for each of `shapes`."""
        return split(w, self.shapes)

    def on(self, X: Features, y: Vector) -> Self:
        """The same model on other rows."""
        return replace(self, X=X, y=y)

    @property
    def gradient_cost(self) -> float:
        """The operations in one unit of work."""
        return len(self.y) * self.costs.gradient

    def lacks(self, need: str) -> str | None:
        """Why a rule with this need cannot run here, if it cannot."""
        if need == "hessian" and not self.kernel.has_hessian:
            return "needs a Hessian, and this model has none"
        if need == "hessian" and self.size > MOST_WEIGHTS:
            return f"takes at most {MOST_WEIGHTS:,} weights, for its Hessian"
        if need == "matrices" and all(len(shape) < 2 for shape in self.shapes):
            return "needs a matrix of weights, and this model has none"
        if need == "rows" and len(self.y) < 2:
            return "needs rows of data to draw from, and this model has none"
        return None

    def start(self, init: str, seed: int | None) -> Vector:
        if init == "zeros":
            return np.zeros(self.size)
        return self.random_start(np.random.default_rng(seed))

    def penalty(self, l2: float) -> Vector:
        """l2 for each weight but the biases, or empty."""
        return np.where(self.is_bias, 0.0, l2) if l2 else np.empty(0)

    def objective(self, l2: float = 0.0, solves: bool = False) -> Objective:
        """On all rows, with the penalty (l2/2)‖w‖².

        Only an objective that `solves` has `f.solve`, which takes a while to compile.
        """
        kernel, costs = self.kernel, self.costs
        costliest = len(self.y) * (costs.gradient + kernel.has_hessian * costs.hessian)
        is_shared = costliest >= LARGE and kernel.is_compiled
        return Objective(
            kernel=kernel.entry,
            shared_kernel=shared_among_cores() if is_shared else Entry(0),
            solver=compiled(solve.solve, solve.SIGNATURE) if solves else Entry(0),
            has_hessian=kernel.has_hessian,
            has_hvp=kernel.has_hvp,
            data=self._data,
            batch=self._data.every,
            scratch=aligned(kernel.scratch),
            penalty=self.penalty(l2),
            costs=costs,
            counts=aligned(len(COUNTERS)),
            gradient=aligned(self.size),
            size=self.size,
            shapes=packed(self.shapes),
            sampled=False,
        )

    @cached_property
    def _data(self) -> Data:
        return self.lay_out(data_of(self.X, self.y))
