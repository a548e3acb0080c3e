"""A grid of runs."""

from pathlib import Path
from typing import Any

from gradrace.api.inputs import task_for, values_of
from gradrace.files import write_bytes
from gradrace.optimizers.optimizer import resolve_all
from gradrace.results.folder import claim
from gradrace.results.store import Results
from gradrace.runs.grid import Grid
from gradrace.runs.runner import running
from gradrace.runs.sweep import Sweep
from gradrace.views.progress import progress_bar


def sweep(
    X: object,
    y: object = None,
    optimizer: object = "adam",
    out: str | Path | None = None,
    cluster: str | None = None,
    **keys: Any,
) -> Results:
    """Run every combination of the keys' values. With `out`, store the results and resume there."""
    task = task_for(X, y, keys)
    axes = {key: values_of(key, value) for key, value in keys.items()}
    optimizers = resolve_all(values_of("optimizer", optimizer))
    plan = Sweep.plan(task, [Grid(each, axes=axes) for each in optimizers], drawn=out is not None)
    return run_sweep(plan, None if out is None else Path(out).expanduser(), cluster)


def run_sweep(plan: Sweep, out: Path | None, cluster: str | None) -> Results:
    def train(chunks: Path | None) -> Results:
        with progress_bar() as progress, running(plan.task, cluster, chunks, progress) as runner:
            return plan.run(runner)

    if out is None:
        return train(None)
    from gradrace.views.figures.sweeps import curves  # Matplotlib is slow to import

    with claim(out, plan.request()) as folder:
        if folder.finished:
            return folder.finished
        results = train(folder.chunks)
        write_bytes(out / "curves.png", curves(results).png())
        folder.write(results)
        folder.drop_chunks()
    return results
