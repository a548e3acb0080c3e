"""The fair race, and stored results."""

from pathlib import Path
from typing import Any

import pandas as pd

from gradrace.api.inputs import task_for, values_of
from gradrace.files import write_text
from gradrace.race.pace import clock
from gradrace.race.race import Race
from gradrace.race.ranking import judge
from gradrace.race.terms import racing_of
from gradrace.results.folder import claim
from gradrace.results.store import Results, read
from gradrace.runs.runner import running
from gradrace.views import report, terminal
from gradrace.views.progress import progress_bar


class Comparison(Results):
    """A race's tables, which docs/results.md describes."""

    @property
    def verdict(self) -> dict[str, str]:
        """In words, on "work" and on "seconds"."""
        return dict(self.manifest["verdict"])

    @property
    def winner(self) -> str | None:
        """The racer that needs clearly the least work, if there is one."""
        winner: str | None = self.manifest["winner"]
        return winner

    @property
    def ranking(self) -> pd.DataFrame:
        return self.tables["ranking"]

    @property
    def costs(self) -> pd.DataFrame:
        return self.tables["costs"]

    @property
    def trials(self) -> pd.DataFrame:
        return self.tables["trials"]

    def report(self, path: str | Path = "report.html") -> Path:
        """Write the report as one self-contained page. It replaces no file but a report."""
        report.require_replaceable(Path(path))
        write_text(Path(path), report.race_page(self))
        return Path(path)

    def __repr__(self) -> str:
        return terminal.as_text(terminal.race(self))

    def _repr_html_(self) -> str:
        return report.race_summary(self)


def compare(
    X: object,
    y: object = None,
    optimizer: object = "all",
    out: str | Path | None = None,
    cluster: str | None = None,
    **keys: Any,
) -> Comparison:
    """Race optimizers, on X as given. With `out`, store the results and the report, and resume."""
    names = ", ".join(f"{k}={v!r}" for k, v in keys.items())
    choices = values_of("optimizer", optimizer)
    racers = [getattr(choice, "name", str(choice)) for choice in choices]
    command = f"gradrace.compare(X, y, optimizer={racers!r}{', ' * bool(names)}{names})"
    plan = Race.plan(task_for(X, y, keys), choices, racing_of(keys))
    return run_race(plan, None if out is None else Path(out).expanduser(), cluster, command)


def run_race(plan: Race, out: Path | None, cluster: str | None, command: str) -> Comparison:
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
        comparison.report(out / report.NAME)
    return comparison


def read_results(folder: str | Path) -> Results:
    """Open a result folder."""
    results = read(Path(folder).expanduser())
    return Comparison(results.manifest, results.tables) if "ranking" in results.tables else results
