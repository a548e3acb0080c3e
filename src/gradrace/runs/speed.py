"""Rough seconds of one core. No clock is read, so that every machine chooses the same terms."""

import math
from collections.abc import Iterable

from gradrace.core.problem import Problem
from gradrace.optimizers.optimizer import Optimizer
from gradrace.runs.grid import rows_in

ROW, OPERATION = 18.6e-9, 0.07e-9  # to draw a row, and for each operation that is counted
ENTRY, SPARSE_ENTRY = 0.62e-9, 3e-9  # to fetch a number of X, and for a sparse one its weight too
UPDATE = 300e-9  # the least that one takes
OWN = 8  # operations for each weight: what an update of descent is charged
PYTHON_STEP, PYTHON_KERNEL = 150e-6, 250e-6  # an update by a PyTorch class, or on a PyTorch module


def seconds_per_work(problem: Problem) -> float:
    """In compiled code, on mini-batches. An update's own arithmetic is part of the work."""
    arithmetic = problem.gradient_cost * OPERATION
    if len(problem.y) == 1:  # there is no data
        return UPDATE + arithmetic
    fetching = problem.entries.size * (SPARSE_ENTRY if problem.is_sparse else ENTRY)
    return len(problem.y) * ROW + fetching + arithmetic


def python_seconds_per_work(problem: Problem, optimizers: Iterable[Optimizer]) -> float:
    """What uncompiled rules or models add, for one work of each optimizer. They share one core."""
    if not problem.kernel.is_compiled:
        return PYTHON_KERNEL * sum(_updates_per_work(problem, each) for each in optimizers)
    slow = (each for each in optimizers if not each.compiled)
    return PYTHON_STEP * sum(_updates_per_work(problem, each) for each in slow)


def work_within(
    problem: Problem, optimizers: Iterable[Optimizer], seconds: float, python_seconds: float
) -> float:
    """What each can do in `seconds` of compiled code, and `python_seconds` between them all."""
    python = python_seconds_per_work(problem, optimizers) / python_seconds
    return 1 / max(seconds_per_work(problem) / seconds, python)


def _updates_per_work(problem: Problem, optimizer: Optimizer) -> float:
    """At a batch size between the default and the least that tuning may choose."""
    usual = optimizer.defaults["batch_size"]
    least, _ = optimizer.tune.get("batch_size", (usual, usual))
    rows = len(problem.y)
    batch = math.sqrt(min(rows, rows_in(usual)) * min(rows, rows_in(least)))
    return problem.gradient_cost / (batch * problem.costs.gradient + OWN * problem.size)
