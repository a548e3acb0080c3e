"""The second post's network: sigmoid units, one-hot targets, and half the squared error.

`layers` holds the widths, from the inputs to the two outputs. The weights hold, unit after unit,
one weight for each input of that unit and then its bias. Each architecture is compiled on its own:
with its widths as constants, its short loops unroll and run several times as fast. So is
each number of `lanes`: runs side by side, with every weight and value once for each of them.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from gradrace.compile.jit import jitable
from gradrace.core.arrays import Flags, Matrix, Rows, Vector
from gradrace.core.blocks import Shape
from gradrace.core.data import Data
from gradrace.core.inplace import clear
from gradrace.core.kernel import Kernel
from gradrace.core.problem import Problem
from gradrace.errors import InputError
from gradrace.models.kernels.exp import exp_negative
from gradrace.models.kernels.products import total
from gradrace.settings import checks

# (w, g, a, blame, label, losses). `a` has each unit's output, `blame` the loss's derivative by it.
Layer = Callable[[Vector, Vector, Vector, Vector, float, Vector], None]
inner = jitable(fastmath={"contract"}, forceinline=True, _nrt=False)


@dataclass(frozen=True, eq=False)
class SigmoidNet(Problem):
    hidden: tuple[int, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "hidden", checks.widths("hidden", self.hidden))
        if self.classes > 2:
            raise InputError(f"sigmoid_net takes two classes, not {self.classes}. Set model=mlp.")

    @property
    def layers(self) -> tuple[int, ...]:
        return (self.X.shape[1], *self.hidden, 2)

    @property
    def shapes(self) -> list[Shape]:
        return [(units, inputs + 1) for inputs, units in pairwise(self.layers)]

    @property
    def kernel(self) -> Kernel:
        return _kernel(self.layers, 1)

    @cached_property
    def is_bias(self) -> Flags:
        flags = np.zeros(self.size, bool)
        for layer in self.blocks(flags):
            layer[:, -1] = True
        return flags

    def random_start(self, random: np.random.Generator) -> Vector:
        """N(0, 1/fan-in)."""
        w = random.standard_normal(self.size)
        for layer in self.blocks(w):
            layer *= 1 / np.sqrt(layer.shape[1] - 1)
        return w

    def trivial_loss(self, l2: float) -> float:
        """With the base rate as its output."""
        return float(self.y.var())

    def parameters(self, w: Vector) -> list[Matrix]:
        return [part for layer in self.blocks(w) for part in (layer[:, :-1], layer[:, -1])]

    def classify(self, w: Vector) -> Vector:
        outputs = self.X
        for layer in self.blocks(w):
            scores = outputs @ layer[:, :-1].T + layer[:, -1]
            outputs = (1 + np.tanh(scores / 2)) / 2
        return (scores[:, 1] > scores[:, 0]).astype(np.float64)


@functools.cache
def _kernel(layers: tuple[int, ...], lanes: int) -> Kernel:
    """In each lane, its scratch has the loss, and two numbers for each unit."""
    columns, units, first = layers[0], sum(layers), _layer(layers, lanes, 0, 0)
    size = lanes * (2 + 2 * units)

    def model(
        data: Data,
        rows: Rows,
        scratch: Vector,
        w: Vector,
        v: Vector,
        g: Vector,
        H: Matrix,
        with_loss: bool,
    ) -> float:
        losses, a, blame = scratch[:lanes], scratch[lanes:], scratch[lanes * (1 + units) :]
        clear(losses)
        for row in rows:
            for i in range(columns):
                value = data.X[row, i]
                for lane in range(lanes):
                    a[i * lanes + lane] = value
            first(w, g, a, blame, data.y[row], losses)
        if with_loss and scratch.size > size:
            listed = int(scratch[size - 1])
            for lane in range(lanes):
                scratch[size + listed + lane] = losses[lane]
            scratch[size - 1] += lanes
        return total(losses)

    return Kernel(model, scratch=size, stacked=functools.partial(_kernel, layers))


def _layer(layers: tuple[int, ...], lanes: int, weight: int, unit: int) -> Layer:
    """Forward through one layer, on through the rest, and back. Its inputs start at `unit`."""
    if len(layers) == 1:
        return _named(_error(lanes, unit), lanes, unit)
    inputs, outputs = layers[:2]
    out = unit + inputs
    rest = _layer(layers[1:], lanes, weight + (inputs + 1) * outputs, out)

    def layer(w: Vector, g: Vector, a: Vector, blame: Vector, label: float, losses: Vector) -> None:
        for j in range(outputs):
            for lane in range(lanes):
                own, below = (weight + j * (inputs + 1)) * lanes + lane, unit * lanes + lane
                z = w[own + inputs * lanes]
                for i in range(inputs):
                    z += w[own + i * lanes] * a[below + i * lanes]
                a[(out + j) * lanes + lane] = _sigmoid(z)
        rest(w, g, a, blame, label, losses)
        if not g.size:
            return
        for i in range(unit * lanes, out * lanes):
            blame[i] = 0.0
        for j in range(outputs):
            for lane in range(lanes):
                own, below = (weight + j * (inputs + 1)) * lanes + lane, unit * lanes + lane
                output = a[(out + j) * lanes + lane]
                delta = blame[(out + j) * lanes + lane] * output * (1 - output)
                g[own + inputs * lanes] += delta
                for i in range(inputs):
                    g[own + i * lanes] += delta * a[below + i * lanes]
                    blame[below + i * lanes] += delta * w[own + i * lanes]

    return _named(layer, lanes, weight, unit, *layers)


def _error(lanes: int, unit: int) -> Layer:
    def error(w: Vector, g: Vector, a: Vector, blame: Vector, label: float, losses: Vector) -> None:
        for lane in range(lanes):
            first, second = unit * lanes + lane, (unit + 1) * lanes + lane
            blame[first], blame[second] = a[first] - (1 - label), a[second] - label
            losses[lane] += (blame[first] ** 2 + blame[second] ** 2) / 2

    return error


def _named(layer: Layer, *constants: int) -> Layer:
    """Compiled code is linked by name, so layers with other constants need other names."""
    layer.__qualname__ += "_".join(map(str, constants))
    return inner(layer)


@inner
def _sigmoid(z: float) -> float:
    e = exp_negative(-abs(z))
    return (1.0 if z > 0 else e) / (1 + e)
