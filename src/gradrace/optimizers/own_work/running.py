"""Running a rule through all of its branches, with its arithmetic counted."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gradrace.compile.fingerprint import functions
from gradrace.core.arrays import Matrix
from gradrace.optimizers.optimizer import Optimizer
from gradrace.optimizers.own_work.branches import Branch, Copier, branches_by_line, choices
from gradrace.optimizers.own_work.meter import Bowl, Line, Meter, UncountedError
from gradrace.optimizers.step import Step

WIDE = 300  # weights: enough that work on pairs of them stands out, however small the problem
UPDATES = (1, 2, 3, 10_000)


def uncounted_arithmetic(optimizer: Optimizer, size: int) -> str | None:
    """The rule is tried with its defaults, and with each setting at both ends of its range."""
    ends = [{key: pair[end] for key, pair in optimizer.tune.items()} for end in (0, 1)]
    settings = [dict(optimizer.defaults) | changed for changed in ({}, *ends)]
    trials: list[Trial] = []
    try:
        # A rule may have been written for the problem's own size, and fail on any other.
        for weights in dict.fromkeys([WIDE, size]):
            if weights < WIDE or not any(trial.finished for trial in trials):
                trials += [Trial(optimizer.step, each, weights).explore() for each in settings]
    except UncountedError as reason:
        return str(reason)
    if not any(trial.finished for trial in trials):
        return "it fails on the test problem on which a rule's own arithmetic is counted"
    if not any(trial.calls for trial in trials):
        return "it never asks f for anything"
    return None


@dataclass
class Trial:
    """A few updates on a quadratic with `size` weights."""

    step: Step
    settings: Mapping[str, Any]
    size: int
    finished: int = 0  # updates
    calls: int = 0  # of the objective
    reached: set[Line] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.memory = self.settings.get("memory", 1)
        self.functions = functions(self.step.rule)
        self.pays_for_matrix = bool(self.step.needs & {"hessian", "solve"})

    def explore(self) -> "Trial":
        """Make the updates. Then repeat the first and the last with each branch inverted."""
        states = [self.step.new_state(self.size, self.memory)]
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

    def _update(self, state: Matrix, t: int, inverted: frozenset[Branch]) -> Matrix:
        """The state after one update, or the same state if the rule fails."""
        files = {function.__code__.co_filename for function in self.functions}
        meter = Meter(
            self.size, self.step.state_size(self.size, self.memory), files, self.pays_for_matrix
        )
        step = replace(self.step, rule=Copier(inverted, meter).copy(self.step.rule)).plain()
        settings = np.array([self.settings[name] for name in self.step.settings], float)
        old, new, tracer = meter.watched(state.copy()), state.copy(), sys.gettrace()
        try:
            with np.errstate(all="ignore"):
                sys.settrace(meter.trace)
                step(Bowl(meter, [(self.size,)]), t, old, new, settings)
            self.finished += 1
        except Exception:  # a rule need not work in a state that it has not led up to
            new = state
        finally:
            sys.settrace(tracer)
        self.calls += meter.calls
        self.reached |= meter.lines
        return new
