"""The fair race, and stored results."""

from pathlib import Path
from typing import Any

from gradrace.api.displaying import Comparison, SweepResults
from gradrace.api.inputs import task_for, values_of
from gradrace.optimizers.optimizer import Optimizer
from gradrace.race.field import Field
from gradrace.race.pace import clock
from gradrace.race.race import Race
from gradrace.race.ranking import judge
from gradrace.results.folder import claim
from gradrace.results.store import Results, read
from gradrace.runs.runner import running
from gradrace.settings.keys import OWN_CONDITIONS, Racing
from gradrace.views.progress import progress_bar


def compare(
    X: object = None,
    y: object = None,
    optimizer: object = "default",
    out: str | Path | None = None,
    cluster: str | None = None,
    **keys: Any,
) -> Comparison:
    """Race optimizers, on X as given. With `out`, store the results and the report, and resume.

    A setting among the keys is pinned, as in `batch_size=32`. `tune={"alpha": (0.01, 1)}` changes
    a range for all, and `adam={"tune": {"alpha": (0.01, 1)}, "beta": 0.9}` changes one racer.
    """
    choices, given = values_of("optimizer", optimizer), dict(keys)
    task, racing = task_for(X, y, keys), Racing.pick(keys)
    pins = {k: v for k, v in keys.items() if k in OWN_CONDITIONS or k not in Racing.declared()}
    plan = Race.plan(task, Field.of(choices).pinned(pins), racing)
    if folder := None if out is None else Path(out).expanduser():
        plan = plan.continuing(folder, racing)
    given |= plan.kept_terms
    racers = [_spelled(choice) for choice in choices]
    arguments = [f"{key}={value!r}" for key, value in {"optimizer": racers, **given}.items()]
    data = [] if X is None else ["data" if y is None else "X, y"]
    command = f"gradrace.compare({', '.join([*data, *arguments])})"
    return run_race(plan, folder, cluster, command)


def _spelled(choice: object) -> object:
    if isinstance(choice, Optimizer):
        return choice.name
    if isinstance(choice, type):
        return f"{choice.__module__}.{choice.__qualname__}"
    return str(choice) if isinstance(choice, Path) else choice


def run_race(
    plan: Race, out: Path | None, cluster: str | None, command: str, draw: bool = True
) -> Comparison:
    """With `out`, the tables are stored first, and then the figures and the report if `draw`."""

    def race(chunks: Path | None) -> Comparison:
        with progress_bar() as progress, running(plan.task, cluster, chunks, progress) as runner:
            results = plan.run(runner)
        judged = judge(results, clock(plan, results))  # with the workers gone
        return Comparison(judged.manifest | {"command": command}, judged.tables)

    if out is None:
        return race(None)
    with claim(out, plan.request(), plan.extends) as folder:
        if folder.finished:
            comparison = Comparison(folder.finished.manifest, folder.finished.tables)
        else:
            folder.write(comparison := race(folder.chunks))
        if draw:
            from gradrace.views.report import write_race  # Matplotlib is slow to import

            write_race(comparison, out)
    return comparison


def read_results(folder: str | Path) -> Results:
    """Open a result folder."""
    results = read(Path(folder).expanduser())
    if "ranking" in results.tables:
        return Comparison(results.manifest, results.tables)
    if results.manifest["kind"] == "sweep":
        return SweepResults(results.manifest, results.tables)
    return results
