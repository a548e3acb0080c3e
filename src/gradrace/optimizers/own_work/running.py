"""Running a rule through all of its branches, with its arithmetic counted."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gradrace.compile.fingerprint import functions
from gradrace.core.arrays import Matrix, Vector
from gradrace.core.blocks import Shape, size_of
from gradrace.optimizers.optimizer import Optimizer
from gradrace.optimizers.own_work.bowl import BATCH, ROWS, Bowl
from gradrace.optimizers.own_work.branches import Branch, Copier, branches_by_line, choices
from gradrace.optimizers.own_work.meter import Line, Meter, UncountedError
from gradrace.optimizers.step import Step

# A layer with enough weights that work on pairs of them stands out, however small the problem.
WIDE: list[Shape] = [(15, 19), (15,)]
UPDATES = (1, 2, 3, 10_000)
State = tuple[Matrix, Vector]  # the slabs, and the arrays


def uncounted_arithmetic(optimizer: Optimizer, shapes: Sequence[Shape]) -> str | None:
    """The rule is tried with its defaults, and with each setting at both ends of its range."""
    ends = [{key: pair[end] for key, pair in optimizer.tune.items()} for end in (0, 1)]
    settings = [dict(optimizer.defaults) | changed for changed in ({}, *ends)]
    probes: list[Probe] = []
    try:
        # A rule may have been written for the problem's own shapes, and fail on any others.
        for blocks in (WIDE, shapes):
            if size_of(blocks) < size_of(WIDE) or not any(probe.finished for probe in probes):
                probes += [Probe(optimizer.step, each, blocks).explore() for each in settings]
    except UncountedError as reason:
        return str(reason)
    if not any(probe.finished for probe in probes):
        return "it fails on the test problem on which a rule's own arithmetic is counted"
    if not any(probe.calls for probe in probes):
        return "it never asks f for anything"
    return None


@dataclass
class Probe:
    """A few updates on a quadratic whose weights have these shapes."""

    step: Step
    settings: Mapping[str, Any]
    shapes: Sequence[Shape]
    finished: int = 0  # updates
    calls: int = 0  # of the objective
    reached: set[Line] = field(default_factory=set)

    def __post_init__(self) -> None:
        step, self.size = self.step, size_of(self.shapes)
        self.functions = functions(step.rule)
        second_order = any(map(step.mentions, ("hessian", "grad_hessian", "solve")))
        arrays = step.array_size(BATCH, self.shapes, self.settings)
        self.numbers = step.slabs * self.size + arrays + second_order * self.size**2
        declares_one = any(each.shape == ("weights", "weights") for each in step.state.values())
        self.pays_for_matrix = second_order or declares_one or step.mentions("charge")

    def explore(self) -> "Probe":
        """Make the updates. Then repeat the first and the last with each branch inverted."""
        arrays = np.zeros(self.step.array_size(ROWS, self.shapes, self.settings))
        states = [(np.zeros((self.step.slabs, self.size)), arrays)]
        for t in UPDATES:
            states.append(self._update(states[-1], t, frozenset()))
        branches = branches_by_line(self.functions)
        pending, explored = [frozenset[Branch]()], set[Line]()
        while pending:
            if inverted := pending.pop():
                self._update(states[0], UPDATES[0], inverted)
                self._update(states[-2], UPDATES[-1], inverted)
            for line in sorted(self.reached - explored):
                pending += [inverted | more for more in choices(branches.get(line, []))]
            explored |= self.reached
        return self

    def _update(self, state: State, t: int, inverted: frozenset[Branch]) -> State:
        """The state after one update, or the same state if the rule fails."""
        files = {function.__code__.co_filename for function in self.functions}
        meter = Meter(self.size, self.numbers, files, self.pays_for_matrix)
        step = replace(self.step, rule=Copier(inverted, meter).copy(self.step.rule)).plain()
        settings = np.array([self.settings[name] for name in self.step.settings], float)
        old, new, arrays = state[0].copy(), state[0].copy(), state[1].copy()
        f, tracer = Bowl(meter, self.shapes), sys.gettrace()
        try:
            with np.errstate(all="ignore"):
                sys.settrace(meter.trace)
                step(f, t, meter.watched(old), new, meter.watched(arrays), settings)
            self.finished += 1
        except Exception:  # a rule need not work in a state that it has not led up to
            new, arrays = state
        finally:
            sys.settrace(tracer)
        self.calls += meter.calls
        self.reached |= meter.lines
        return new, arrays
