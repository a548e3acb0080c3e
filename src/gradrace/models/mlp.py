"""A multilayer perceptron that classifies, with ReLU or tanh units and the cross-entropy."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from gradrace.core.arrays import Flags, Vector
from gradrace.core.blocks import Shape
from gradrace.core.data import Data
from gradrace.core.kernel import Kernel
from gradrace.core.problem import Problem
from gradrace.core.work import NONLINEARITY, RowCosts
from gradrace.models.kernels.network import network_kernel
from gradrace.models.softmax import entropy
from gradrace.settings import checks

ACTIVATIONS = checks.Choice(("relu", "tanh"))


@dataclass(frozen=True, eq=False)
class MLP(Problem):
    """The weights are in PyTorch's order: for each layer, a matrix (out, in) and then a bias."""

    hidden: tuple[int, ...]
    activation: str

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "hidden", checks.widths("hidden", self.hidden))
        ACTIVATIONS("activation", self.activation)

    @property
    def widths(self) -> tuple[int, ...]:
        return (self.X.shape[1], *self.hidden, self.classes)

    @property
    def shapes(self) -> list[Shape]:
        layers = pairwise(self.widths)
        return [shape for inputs, units in layers for shape in ((units, inputs), (units,))]

    @property
    def kernel(self) -> Kernel:
        return network_kernel(self.widths, is_tanh=self.activation == "tanh")

    def lay_out(self, data: Data) -> Data:
        return data._replace(widths=np.array(self.widths, np.int64))

    @cached_property
    def is_bias(self) -> Flags:
        flags = np.zeros(self.size, bool)
        for bias in self.blocks(flags)[1::2]:
            bias[:] = True
        return flags

    @property
    def costs(self) -> RowCosts:
        """A product forward and two back for each layer, but nothing goes back to the inputs."""
        units = sum(self.hidden) * (NONLINEARITY if self.activation == "tanh" else 1)
        loss = 2.0 * self.size + units + self.classes * NONLINEARITY
        gradient = loss + 4.0 * self.size - 2 * self.widths[0] * self.widths[1]
        return RowCosts(loss, gradient, hessian=0.0, hvp=2 * gradient)

    def random_start(self, random: np.random.Generator) -> Vector:
        """Uniform within ±1/√fan-in, as torch.nn.Linear starts."""
        w = random.uniform(-1, 1, self.size)
        for block, inputs in zip(self.blocks(w), np.repeat(self.widths[:-1], 2), strict=True):
            block /= np.sqrt(inputs)
        return w

    def trivial_loss(self, l2: float) -> float:
        return entropy(self.y)

    def classify(self, w: Vector) -> Vector:
        first, bias, *others = self.blocks(w)
        scores = self.X @ first.T + bias
        for weights, bias in zip(others[::2], others[1::2], strict=True):
            outputs = np.tanh(scores) if self.activation == "tanh" else np.maximum(scores, 0)
            scores = outputs @ weights.T + bias
        return np.asarray(scores.argmax(axis=1), np.float64)
