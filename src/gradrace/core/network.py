"""A small network of sigmoid units, with one-hot targets and half the squared error as its loss.

`layers` holds the widths, from the inputs to the two outputs. The weights hold, unit after unit,
one weight for each input of that unit and then its bias.
"""

import math

import numpy as np

from gradrace.core.arrays import Integers, Matrix, Vector
from gradrace.core.jit import jitable


def network(
    X: Matrix,
    panels: Matrix,
    y: Vector,
    layers: Integers,
    w: Vector,
    g: Vector,
    H: Matrix,
    with_loss: bool,
) -> float:
    """Return the loss summed over rows, and add the summed gradient to `g` unless it is empty."""
    if H.size:
        raise ValueError("A network has no Hessian.")
    widest = 0
    for width in layers:
        widest = max(widest, width)
    scratch = np.empty((2, layers.size, widest))
    a, blame = scratch[0], scratch[1]  # each unit's output, and the loss's derivative by it
    loss = 0.0
    for row in range(y.size):
        for i in range(layers[0]):
            a[0, i] = X[row, i]
        _forward(layers, w, a)
        for j in range(2):
            blame[-1, j] = a[-1, j] - (y[row] == j)
            loss += blame[-1, j] ** 2 / 2
        if g.size:
            _backward(layers, w, a, blame, g)
    return loss


def fan_in(layers: Integers) -> Integers:
    """For each weight, the number of inputs to its unit."""
    return np.repeat(layers[:-1], (layers[:-1] + 1) * layers[1:])


@jitable(fastmath={"contract"}, forceinline=True)
def _forward(layers: Integers, w: Vector, a: Matrix) -> None:
    at = 0
    for layer in range(layers.size - 1):
        inputs = layers[layer]
        for j in range(layers[layer + 1]):
            z = w[at + inputs]
            for i in range(inputs):
                z += w[at + i] * a[layer, i]
            a[layer + 1, j] = 1 / (1 + math.exp(-z))
            at += inputs + 1


@jitable(fastmath={"contract"}, forceinline=True)
def _backward(layers: Integers, w: Vector, a: Matrix, blame: Matrix, g: Vector) -> None:
    at = w.size
    for layer in range(layers.size - 2, -1, -1):
        inputs = layers[layer]
        for i in range(inputs):
            blame[layer, i] = 0.0
        for j in range(layers[layer + 1] - 1, -1, -1):
            at -= inputs + 1
            delta = blame[layer + 1, j] * a[layer + 1, j] * (1 - a[layer + 1, j])
            g[at + inputs] += delta
            for i in range(inputs):
                g[at + i] += delta * a[layer, i]
                blame[layer, i] += delta * w[at + i]
