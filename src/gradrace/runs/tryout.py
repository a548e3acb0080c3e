"""Before any run: whether a rule suits the problem, and a brief trial of the user's own."""

import dis
import logging
from collections.abc import Callable
from dataclasses import replace
from types import ModuleType
from typing import Any

import numpy as np

from gradrace import memory
from gradrace.compile.jit import why_refused
from gradrace.core.loop import Trace
from gradrace.core.problem import Problem
from gradrace.core.threads import cores
from gradrace.errors import InputError
from gradrace.optimizers.optimizer import Optimizer
from gradrace.optimizers.own_work import why_uncounted
from gradrace.optimizers.torch_optimizer import TorchOptimizer
from gradrace.runs.grid import make_job
from gradrace.runs.job import Job
from gradrace.settings.keys import Conditions

UPDATES = 8
ROWS = 4096
log = logging.getLogger("gradrace")


def mismatch(optimizer: Optimizer, problem: Problem) -> str | None:
    """Why the optimizer cannot run on the problem, in words that follow its name."""
    step = optimizer.step
    for need in sorted(step.needs):
        if reason := problem.lacks(need):
            return reason
    largest = {**optimizer.defaults, **{key: high for key, (_, high) in optimizer.tune.items()}}
    size = 8 * step.array_size(len(problem.y), problem.shapes, largest)
    if size and size * cores() > (limit := memory.limit()).size / 2:
        return (
            f"would keep {size / 1e9:,.1f} GB of state on each core, and the limit is half of "
            f"{limit.source} ({limit.size / 2e9:,.1f} GB)"
        )
    return None


def try_out(optimizer: Optimizer, problem: Problem) -> Optimizer:
    """Raise InputError if the rule is faulty. Otherwise return it, marked with its limits."""
    if not optimizer.own:
        return optimizer
    optimizer = replace(optimizer)  # what the rule refers to may have changed since its last use
    step = optimizer.step
    _ = step.fingerprint  # taken before the rule can change anything
    stride = slice(None, None, 1 + len(problem.y) // ROWS)
    sample = problem.on(problem.X[stride].copy(), problem.y[stride].copy())
    job = make_job(optimizer, Conditions(), np.arange(UPDATES + 1.0), np.zeros(1, np.int64))
    first = run_plainly(sample, job)
    if np.isnan(first.w).any():
        run_plainly(sample, job, on_nan="raise")
        raise step.blame(InputError("it returns NaN."))
    if isinstance(optimizer, TorchOptimizer):
        from gradrace.optimizers.own_work.torch_work import with_own_work  # it imports PyTorch

        try:
            return with_own_work(optimizer, problem.shapes)
        except Exception as error:
            raise step.blame(error) from error
    file, second = optimizer.rule.__code__.co_filename, run_plainly(sample, job)
    if not np.array_equal(first.w, second.w):
        raise InputError(
            f"{file}, line {_outside_line(optimizer.rule)}: two runs with the same seed differ, "
            "so state is carried between runs. Take state as an argument and return it, and draw "
            "random numbers from np.random."
        )
    if obstacle := _why_uncompiled(sample, job, file, first):
        log.warning("%s runs uncompiled, and slowly: %s.", optimizer.name, obstacle)
    compiled = optimizer.compiled and not obstacle
    return optimizer.with_same_step(compiled=compiled, uncounted=why_uncounted(optimizer, problem))


def run_plainly(problem: Problem, job: Job, on_nan: Any = "ignore") -> Trace:
    """Train uncompiled, where an error comes with the line that raised it."""
    try:
        with np.errstate(all="ignore", invalid=on_nan, divide=on_nan):
            return replace(job, compiled=False).run(problem)
    except FloatingPointError as error:
        cause = InputError(f"this leads to NaN ({error}).").with_traceback(error.__traceback__)
        raise job.step.blame(cause) from error
    except Exception as error:
        raise job.step.blame(error) from error


def _why_uncompiled(problem: Problem, job: Job, file: str, plain: Trace) -> str | None:
    try:
        job.step.compiled()
    except Exception as error:  # Numba refuses code with errors of many kinds
        return why_refused(error, file)
    # Numba has its own version of each NumPy function, and a few of them draw or round otherwise.
    try:
        compiled = job.run(problem)
    except Exception as error:
        return f"compiled, it fails ({str(error).rstrip('.')})"
    if not np.allclose(compiled.w, plain.w, rtol=1e-6, atol=1e-9):
        return "compiled, it gives other numbers"
    return None


def _outside_line(rule: Callable[..., Any]) -> int:
    """The first line that uses something changeable from outside the rule."""
    for step in dis.get_instructions(rule):
        value = rule.__globals__.get(step.argval) if step.opname == "LOAD_GLOBAL" else None
        changeable = not isinstance(value, ModuleType | float | int | None) and not callable(value)
        if step.positions and (changeable or step.opname in ("STORE_GLOBAL", "LOAD_DEREF")):
            return step.positions.lineno or rule.__code__.co_firstlineno
    return rule.__code__.co_firstlineno
