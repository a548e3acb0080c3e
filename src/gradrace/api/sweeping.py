"""A grid of runs."""

from functools import partial
from pathlib import Path
from typing import Any

from gradrace.api.displaying import SweepResults, write_figures
from gradrace.api.inputs import task_for, values_of
from gradrace.optimizers.catalog import resolve_all
from gradrace.results.folder import claim
from gradrace.runs.grid import Grid
from gradrace.runs.runner import running
from gradrace.runs.sweep import Sweep
from gradrace.views import aside
from gradrace.views.progress import progress_bar


def sweep(
    X: object = None,
    y: object = None,
    optimizer: object = "adam",
    out: str | Path | None = None,
    cluster: str | None = None,
    **keys: Any,
) -> SweepResults:
    """Run every combination of the keys' values. With `out`, store the results and resume there."""
    task = task_for(X, y, keys)
    axes = {key: values_of(key, value) for key, value in keys.items()}
    optimizers = resolve_all(values_of("optimizer", optimizer))
    plan = Sweep.plan(task, [Grid(each, axes=axes) for each in optimizers], drawn=out is not None)
    return run_sweep(plan, None if out is None else Path(out).expanduser(), cluster)


def run_sweep(plan: Sweep, out: Path | None, cluster: str | None) -> SweepResults:
    def train(chunks: Path | None) -> SweepResults:
        with progress_bar() as progress, running(plan.task, cluster, chunks, progress) as runner:
            results = plan.run(runner, detailed=True)
        return SweepResults(results.manifest, results.tables)

    if out is None:
        return train(None)
    with claim(out, plan.request()) as folder:
        if folder.finished:
            return SweepResults(folder.finished.manifest, folder.finished.tables)
        results = train(folder.chunks)
        drawn = aside.start(partial(write_figures, results, out))
        folder.write(results)
        folder.drop_chunks()
        drawn()
    return results
