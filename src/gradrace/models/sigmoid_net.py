"""A small network of sigmoid units, with one-hot targets and half the squared error as its loss.

`layers` holds the widths, from the inputs to the two outputs. The weights hold, unit after unit,
one weight for each input of that unit and then its bias. Each architecture is compiled on its own:
with its widths as constants, its short loops unroll and run several times as fast.
"""

import functools
from collections.abc import Callable

import numpy as np

from gradrace.compile.jit import jitable
from gradrace.core.arrays import Integers, Matrix, Vector
from gradrace.models.kernels.exp import exp_negative

# (w, g, a, blame, label) → loss. `a` has each unit's output, `blame` the loss's derivative by it.
Layer = Callable[[Vector, Vector, Vector, Vector, float], float]
inner = jitable(fastmath={"contract"}, forceinline=True, _nrt=False)


@functools.cache
def network(layers: tuple[int, ...]) -> Callable[..., float]:
    """A model with the arguments of `logistic`. Its scratch has two numbers for each unit."""
    columns, units, first = layers[0], sum(layers), _layer(layers, 0, 0)

    def model(
        X: Matrix,
        panels: Matrix,
        y: Vector,
        scratch: Vector,
        w: Vector,
        g: Vector,
        H: Matrix,
        with_loss: bool,
    ) -> float:
        if H.size:
            raise ValueError("A network has no Hessian.")
        loss = 0.0
        for row in range(y.size):
            for i in range(columns):
                scratch[i] = X[row, i]
            loss += first(w, g, scratch, scratch[units:], y[row])
        return loss

    model.__qualname__ = "network_" + "_".join(map(str, layers))
    return model


def fan_in(layers: Integers) -> Integers:
    """For each weight, the number of inputs to its unit."""
    return np.repeat(layers[:-1], (layers[:-1] + 1) * layers[1:])


def _layer(layers: tuple[int, ...], weight: int, unit: int) -> Layer:
    """Forward through one layer, on through the rest, and back. Its inputs start at `unit`."""
    if len(layers) == 1:
        return _named(_error(unit), unit)
    inputs, outputs = layers[:2]
    out = unit + inputs
    rest = _layer(layers[1:], weight + (inputs + 1) * outputs, out)

    def layer(w: Vector, g: Vector, a: Vector, blame: Vector, label: float) -> float:
        for j in range(outputs):
            own = weight + j * (inputs + 1)
            z = w[own + inputs]
            for i in range(inputs):
                z += w[own + i] * a[unit + i]
            a[out + j] = _sigmoid(z)
        loss = rest(w, g, a, blame, label)
        if g.size:
            for i in range(inputs):
                blame[unit + i] = 0.0
            for j in range(outputs):
                own, delta = (
                    weight + j * (inputs + 1),
                    blame[out + j] * a[out + j] * (1 - a[out + j]),
                )
                g[own + inputs] += delta
                for i in range(inputs):
                    g[own + i] += delta * a[unit + i]
                    blame[unit + i] += delta * w[own + i]
        return loss

    return _named(layer, weight, unit, *layers)


def _error(unit: int) -> Layer:
    def error(w: Vector, g: Vector, a: Vector, blame: Vector, label: float) -> float:
        blame[unit], blame[unit + 1] = a[unit] - (1 - label), a[unit + 1] - label
        return float(blame[unit] ** 2 + blame[unit + 1] ** 2) / 2

    return error


def _named(layer: Layer, *constants: int) -> Layer:
    """Compiled code is linked by name, so layers with other constants need other names."""
    layer.__qualname__ += "_".join(map(str, constants))
    return inner(layer)


@inner
def _sigmoid(z: float) -> float:
    e = exp_negative(-abs(z))
    return (1.0 if z > 0 else e) / (1 + e)
