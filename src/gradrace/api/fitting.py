"""One run."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gradrace.api.inputs import task_for, values_of
from gradrace.core.arrays import Integers, Matrix, Vector
from gradrace.core.loop import Trace
from gradrace.core.optimum import Optimum
from gradrace.errors import InputError
from gradrace.optimizers.catalog import resolve
from gradrace.runs import outcome
from gradrace.runs.grid import CHUNK, Grid, Group, expand
from gradrace.runs.sweep import Sweep
from gradrace.runs.task import Task
from gradrace.runs.workers import run_one

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from gradrace.api.displaying import SweepResults


@dataclass(frozen=True, eq=False)
class Run:
    """`losses[k]` is the loss after `updates[k]` updates.

    The optimum can cost more than the run did, so it and the threshold are found on first use.
    """

    status: str
    loss: float
    w: Vector = field(repr=False)
    losses: Vector = field(repr=False)
    updates: Integers = field(repr=False)
    _task: Task = field(repr=False)
    _group: Group = field(repr=False)
    _trace: Trace = field(repr=False)

    @cached_property
    def optimum(self) -> Optimum:
        return self._task.optimum(self._group.training.l2)

    @cached_property
    def threshold(self) -> float:
        training = self._group.training
        return self._task.threshold(training.threshold, training.l2)

    @property
    def updates_to_threshold(self) -> int | None:
        when = outcome.first_crossing(self._task.problem, self._trace, self.threshold)
        return int(when.updates[0]) if when.reached[0] else None

    @property
    def reached(self) -> bool:
        return self.updates_to_threshold is not None

    @property
    def blocks(self) -> list[Matrix]:
        """The weights in PyTorch's order and shapes: a weight (out, in), then a bias."""
        return self._task.problem.parameters(self.w)

    def predict(self, rows: object) -> NDArray[np.generic]:
        """Each row's label as the data spelled it, or its number. Rows are raw, as in training."""
        model, data = self._task.model, self._task.dataset
        if not model.takes_data:
            raise model.refusal_of("predict: run.w is where the run ended")
        if not np.isfinite(self.w).all():
            raise InputError("This run diverged, so it predicts nothing. Lower alpha.")
        X = data.transform(rows)
        problem = self._task.problem.on(X, np.zeros(X.shape[0]))
        if (classes := problem.classify(self.w)) is not None:
            is_mixed = len(set(map(type, data.classes))) > 1  # NumPy would turn them all into text
            return np.array(data.classes, object if is_mixed else None).take(classes.astype(int))
        if (numbers := problem.predict(self.w)) is None:
            raise InputError(f"The model {model.name} predicts no labels. Its weights are run.w.")
        return numbers

    @property
    def test_curve(self) -> pd.DataFrame:
        """The test loss and accuracy after some of the updates. The run is repeated for it."""
        if not self._task.has_test_rows:
            raise InputError("This run has no test rows. gradrace.load(...) holds rows out.")
        return self._detailed.tables["test_curves"].drop(columns="run")

    def plot(self, ax: "Axes | None" = None, kind: str = "loss") -> "Axes":
        """Draw "loss", "test_loss", "test_accuracy" or "paths". The last three repeat the run."""
        if kind != "loss":
            return self._detailed.plot(ax, kind)
        from gradrace.views.figures.sweeps import one_run  # Matplotlib is slow to import

        name = "Training loss" if self._task.model.takes_data else "Loss"
        curve = pd.DataFrame({"update": self.updates, "loss": self.losses})
        chart = one_run(self._group.optimizer.name, self.status, name, curve, self.threshold)
        return chart.plot(ax)

    @cached_property
    def _detailed(self) -> "SweepResults":
        from gradrace.api.sweeping import run_sweep  # `fit` alone needs none of what it imports

        results = run_sweep(Sweep(self._task, [self._group]), out=None, cluster=None)
        if not np.allclose(results.curves.loss.iloc[-1], self.loss, atol=0, equal_nan=True):
            raise InputError("This run cannot be repeated: its data or its code has changed.")
        return results

    def _repr_html_(self) -> str:
        from gradrace.views import pages, tables

        table = tables.one_run(
            optimizer=self._group.optimizer.name,
            status=self.status,
            updates=int(self.updates[-1]),
            loss=self.loss,
            threshold=self.threshold,
            updates_to_threshold=self.updates_to_threshold,
        )
        return pages.table_html(table, [])


def fit(X: object = None, y: object = None, optimizer: object = "adam", **keys: Any) -> Run:
    """Train once, on X as given. The keys are those of docs/commands.md."""
    task = task_for(X, y, keys)
    axes = {key: values_of(key, value) for key, value in keys.items()}
    if several := [key for key, values in axes.items() if len(values) != 1]:
        raise InputError(f"fit takes one value for {several[0]}. For many, use gradrace.sweep.")
    (group,) = expand(task.problem, [Grid(task.admit(resolve(optimizer)), axes=axes)])
    (job,) = Sweep(task, [group]).jobs(group)
    trace = run_one(task.problem, job, brief=group.operations(task.problem) < CHUNK)
    losses, updates = (values[0, : trace.points[0]] for values in (trace.loss, trace.updates))
    if not np.isfinite(losses[0]):
        task.require_finite()
    return Run(
        status=str(outcome.status(task.problem, job, trace)[0]),
        loss=float(losses[-1]),
        w=trace.w[0],
        losses=losses,
        updates=updates.astype(int),
        _task=task,
        _group=group,
        _trace=trace,
    )
