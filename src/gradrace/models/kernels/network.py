"""Backpropagation through dense layers, a block of rows at a time.

A layer's values have a padded row for each unit, with a number for each row of the block. The
Hessian times v is the change of the gradient along v (Pearlmutter, 1994): names that start with
`d_` hold such changes.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

from gradrace.core.arrays import Integers, Matrix, Rows, Vector
from gradrace.core.data import Data, copy_labels
from gradrace.core.inplace import clear
from gradrace.core.kernel import Kernel
from gradrace.models.kernels import cross_entropy
from gradrace.models.kernels.exp import exp_negative
from gradrace.models.kernels.matrices import add_product, gather, padded, shared, transpose
from gradrace.models.kernels.products import inner, total

BLOCK = 64  # rows


class Layer(NamedTuple):
    inputs: int
    units: int
    weights: int  # where they start in w
    below: int  # where its inputs' values start
    own: int  # where its units' values start, and
    end: int  # where they end
    rows: int  # of the block


def network_kernel(widths: tuple[int, ...], is_tanh: bool) -> Kernel:
    scratch = BLOCK * (1 + 6 * sum(map(padded, widths)))
    return Kernel(_function(is_tanh), has_hvp=True, scratch=scratch)


@functools.cache
def _function(is_tanh: bool) -> Callable[..., float]:
    def network(
        data: Data,
        rows: Rows,
        scratch: Vector,
        w: Vector,
        v: Vector,
        g: Vector,
        H: Matrix,
        with_loss: bool,
    ) -> float:
        loss, widths, last = 0.0, data.widths, data.widths.size - 2
        for start in range(0, rows.size, BLOCK):
            block = rows[start : start + BLOCK]
            top = _layer(widths, last, block.size)
            y, X, flipped, a, blame, d_a, d_blame = _parts(scratch, top)
            copy_labels(data, block, y)
            gather(data, block, X)
            transpose(X, block.size, widths[0], a)

            for k in range(last + 1):
                layer = _layer(widths, k, block.size)
                scores = blame if k == last else a  # the loss turns the last scores into blame
                _forward(layer, w, a, scores)
                if k < last:
                    _activate(a[layer.own : layer.end], is_tanh)
                if v.size:
                    _change_forward(layer, w, v, a, d_a)
                if v.size and k < last:
                    _through_units(a, d_a, layer.own, layer.end, is_tanh)
            P = a[top.own : top.end]
            loss += cross_entropy.slopes(blame[top.own : top.end], y, P, with_loss, g.size > 0)
            if v.size:
                _through_softmax(P, d_a[top.own :], d_blame[top.own :], block.size)

            for k in range(last if g.size else -1, -1, -1):
                layer = _layer(widths, k, block.size)
                if k:
                    transpose(a[layer.below :], layer.inputs, block.size, flipped)
                _add_gradient(layer, d_blame if v.size else blame, flipped if k else X, g, True)
                if k:
                    clear(blame[layer.below : layer.own])
                    _add_backward(layer, w, blame, blame)
                    if v.size:
                        transpose(d_a[layer.below :], layer.inputs, block.size, flipped)
                        _add_gradient(layer, blame, flipped, g, False)
                        _change_backward(layer, w, v, a, blame, d_a, d_blame, is_tanh)
                    _through_units(a, blame, layer.below, layer.own, is_tanh)
        return loss

    return network


@shared
def _layer(widths: Integers, k: int, rows: int) -> Layer:
    weights, below, n = 0, 0, padded(rows)
    for i in range(k):
        weights += (widths[i] + 1) * widths[i + 1]
        below += padded(widths[i]) * n
    own = below + padded(widths[k]) * n
    return Layer(widths[k], widths[k + 1], weights, below, own, own + widths[k + 1] * n, rows)


@inner
def _parts(scratch: Vector, top: Layer) -> tuple[Vector, ...]:
    """The labels, and six stretches that can each hold the values of all layers."""
    size = top.end
    X = scratch[BLOCK:]
    flipped = X[size:]
    a, blame, d_a, d_blame = X[2 * size :], X[3 * size :], X[4 * size :], X[5 * size :]
    return scratch[: top.rows], X, flipped, a, blame, d_a, d_blame


@shared
def _forward(layer: Layer, w: Vector, a: Vector, scores: Vector) -> None:
    """scores = W a + b"""
    n, bias = padded(layer.rows), w[layer.weights + layer.units * layer.inputs :]
    for unit in range(layer.units):
        row, value = scores[layer.own + unit * n :], bias[unit]
        for i in range(n):
            row[i] = value
    _add_forward(layer, w, a, scores)


@shared
def _add_forward(layer: Layer, w: Vector, a: Vector, scores: Vector) -> None:
    W, n = w[layer.weights :], padded(layer.rows)
    shape = (layer.units, layer.inputs, n)
    add_product(shape, W, (layer.inputs, 1), a[layer.below :], scores[layer.own :], n)


@shared
def _add_backward(layer: Layer, w: Vector, above: Vector, below: Vector) -> None:
    """below += Wᵀ above"""
    W, n = w[layer.weights :], padded(layer.rows)
    shape = (layer.inputs, layer.units, n)
    add_product(shape, W, (1, layer.inputs), above[layer.own :], below[layer.below :], n)


@shared
def _add_gradient(layer: Layer, blame: Vector, inputs: Vector, g: Vector, with_bias: bool) -> None:
    """`inputs` has a padded row for each row of the block."""
    G, own, n = g[layer.weights :], blame[layer.own :], padded(layer.rows)
    add_product((layer.units, layer.rows, layer.inputs), own, (n, 1), inputs, G, layer.inputs)
    for unit in range(layer.units if with_bias else 0):
        G[layer.units * layer.inputs + unit] += total(own[unit * n : unit * n + layer.rows])


@inner
def _activate(z: Vector, is_tanh: bool) -> None:
    for i in range(z.size):
        if is_tanh:
            e = exp_negative(-2 * abs(z[i]))
            z[i] = (e - 1 if z[i] < 0 else 1 - e) / (1 + e)
        else:
            z[i] = 0.0 if z[i] < 0 else z[i]


@shared
def _through_units(a: Vector, x: Vector, start: int, end: int, is_tanh: bool) -> None:
    """Multiply x by the slopes of the units whose outputs are `a`."""
    a, x = a[start:end], x[start:end]
    if is_tanh:
        for i in range(x.size):
            x[i] *= 1 - a[i] * a[i]
    else:
        for i in range(x.size):
            x[i] = x[i] if a[i] > 0 else 0.0


@shared
def _change_forward(layer: Layer, w: Vector, v: Vector, a: Vector, d_a: Vector) -> None:
    _forward(layer, v, a, d_a)
    if layer.below:  # the inputs do not change
        _add_forward(layer, w, d_a, d_a)


@inner
def _through_softmax(P: Vector, d_scores: Vector, d_blame: Vector, rows: int) -> None:
    n = padded(rows)
    for row in range(rows):
        mean = 0.0
        for i in range(row, P.size, n):
            mean += P[i] * d_scores[i]
        for i in range(row, P.size, n):
            d_blame[i] = P[i] * (d_scores[i] - mean)


@shared
def _change_backward(
    layer: Layer,
    w: Vector,
    v: Vector,
    a: Vector,
    blame: Vector,
    d_a: Vector,
    d_blame: Vector,
    is_tanh: bool,
) -> None:
    """`blame` has come back through the weights, but not yet through the units below them."""
    clear(d_blame[layer.below : layer.own])
    _add_backward(layer, w, d_blame, d_blame)
    _add_backward(layer, v, blame, d_blame)
    _through_units(a, d_blame, layer.below, layer.own, is_tanh)
    for i in range(layer.below, layer.own if is_tanh else 0):
        d_blame[i] -= 2 * a[i] * d_a[i] * blame[i]
