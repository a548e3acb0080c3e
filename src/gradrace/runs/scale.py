"""Carrying an optimizer's settings over to a problem in other units, such as labels in millions.

Defaults and ranges are written for weights and a curvature near 1. How a setting must change with
those depends on the rule: Adam's α grows with the weights, that of descent shrinks with the
curvature, and Newton's stays. A rule need not say so. It is found out on a small bowl.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gradrace.core.arrays import Matrix, Vector
from gradrace.core.blocks import Shape
from gradrace.core.kernel import Kernel, ReadyKernel, summing
from gradrace.core.loop import Runs
from gradrace.core.problem import Problem
from gradrace.optimizers.optimizer import Optimizer
from gradrace.runs.grid import make_job
from gradrace.settings.keys import Conditions

USUAL = 0.5  # both the distance and the curvature of a standardized problem, roughly
SUITED = (0.01, 10)  # those that the ranges are wide enough for
STRETCH = 16.0  # of the bowl. A power of two changes no rounding
POWERS = (1, -1, 2, -2, 0.5, -0.5)  # of a unit, that a setting may have
UPDATES = 4
CLOSER = 4  # times: what the right power of one setting must do to the mismatch
ROUNDING = 1e-12


class Scale(NamedTuple):
    """A problem's units, over the usual ones."""

    distance: float = 1.0  # that the weights have to go
    curvature: float = 1.0

    @classmethod
    def of(cls, problem: Problem, l2: float) -> "Scale":
        """From the best step along the first gradient. Each is a power of ten, and mostly 1."""
        step, gradient = _steepest_step(problem, l2)
        return cls(_magnitude(step * np.abs(gradient).max()), _magnitude(1 / step))

    def describe(self) -> str:
        sizes = {"the size of its weights": self.distance, "its curvature": self.curvature}
        unusual = {name: size for name, size in sizes.items() if size != 1}
        return ", and ".join(
            f"{k} is about {size:g} times the usual" for k, size in unusual.items()
        )


def rescaled(optimizer: Optimizer, scale: Scale) -> Optimizer:
    """With its defaults and ranges in the problem's units, but for those that the user gave."""
    factors = np.ones(len(optimizer.step.settings))
    for unit, size in scale._asdict().items():
        if size != 1:
            factors *= size ** _powers(optimizer, Scale(**{unit: STRETCH}))
    defaults, tune = dict(optimizer.defaults), dict(optimizer.tune)
    for key, factor in zip(optimizer.step.settings, factors, strict=True):
        if factor != 1 and key not in optimizer.given:
            defaults[key] = _times(defaults[key], factor)
            if key in tune:
                tune[key] = _times(tune[key][0], factor), _times(tune[key][1], factor)
    return optimizer.with_same_step(defaults=defaults, tune=tune)


def _times(value: float | str, factor: float) -> float:
    return float(f"{float(value) * factor:.3g}")


def _magnitude(size: float) -> float:
    if not 0 < size < math.inf or SUITED[0] <= size <= SUITED[1]:
        return 1.0
    return 10.0 ** round(math.log10(size / USUAL))


def _steepest_step(problem: Problem, l2: float) -> tuple[float, Vector]:
    """The longest that gains half of what the slope promises: 1 / curvature, on a parabola."""
    f, w = problem.objective(l2), problem.start("normal", 0)
    loss, g = f.loss_grad(w)
    short, long = -128.0, 128.0  # powers of two
    with np.errstate(all="ignore"):
        while long - short > 0.5:
            step = 2 ** (middle := (short + long) / 2)
            gains = f.loss(w - step * g) <= loss - step * (g @ g) / 2 + ROUNDING * abs(loss)
            short, long = (middle, long) if gains else (short, middle)
    return (2**short if abs(short) < 127 else 1.0), g


def _powers(optimizer: Optimizer, stretched: Scale) -> Vector:
    """For each setting, the power of the stretch with which the rule keeps to its path."""
    step = optimizer.step
    usual = np.array([optimizer.defaults[key] for key in step.settings], np.float64)
    target = _walk(optimizer, Scale(), usual[None])[0]
    axes = np.eye(len(usual))[[key not in step.whole for key in step.settings]]
    powers = np.zeros(len(usual))
    while True:
        free = (axis for axis in axes if not axis @ powers)
        tried = np.array([powers, *(powers + power * axis for axis in free for power in POWERS)])
        ends = _walk(optimizer, stretched, usual * STRETCH**tried) / stretched.distance
        mismatch = np.fmin(np.abs(ends - target).max(axis=1), np.inf) + ROUNDING
        if not CLOSER * mismatch.min() < mismatch[0]:
            return powers
        powers = tried[mismatch.argmin()]


def _walk(optimizer: Optimizer, scale: Scale, settings: Matrix) -> Matrix:
    """Where a few updates on the bowl end, for each row of settings."""
    seeds = np.zeros(len(settings), np.int64)
    job = make_job(optimizer, Conditions(init="zeros"), np.array([UPDATES]), seeds)
    runs = Runs(seeds, job.runs.batch_sizes, settings)
    job = replace(job, runs=runs, scored=False, forgiving=True)
    bowl = Bowl(np.zeros((2, 1)), np.zeros(2), scale)
    with np.errstate(all="ignore"):
        return job.run(bowl).w


@dataclass(frozen=True, eq=False)
class Bowl(Problem):
    """Uncompiled, since it is used so little. Every rule finds what it needs here."""

    scale: Scale

    @property
    def shapes(self) -> list[Shape]:
        return [(2, 2), (2,)]

    @property
    def kernel(self) -> Kernel:
        centre = self.scale.distance * np.array([1.0, -2, 3, 2, -1, 2])
        H = self.scale.curvature * np.diag(np.linspace(2.3, 4.7, self.size))

        def loss_grad(w: Vector, X: Matrix, y: Vector) -> tuple[float, Vector]:
            return (w - centre) @ H @ (w - centre) / 2, H @ (w - centre)

        return ReadyKernel(summing((), loss_grad, lambda *_: H), has_hessian=True)
