"""Results that draw and show themselves. Matplotlib is slow to import, so it waits for a call."""

from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from gradrace.results.store import Results
from gradrace.views import method, openings, tables, terminal, text

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class SweepResults(Results):
    """A sweep's tables, which docs/results.md describes."""

    def plot(self, ax: "Axes | None" = None, kind: str = "loss") -> "Axes":
        """Draw "loss", "test_loss", "test_accuracy" or "paths" for the six lowest settings."""
        from gradrace.views.figures.kinds import of_sweep

        return of_sweep(self, kind).plot(ax)

    def _repr_html_(self) -> str:
        from gradrace.views.pages import table_html

        lines = [" ".join(openings.sweep(self)), *self.manifest["notes"]]
        return table_html(tables.settings(self, terminal.SHOWN), lines)


def write_figures(sweep: Results, folder: Path) -> None:
    from gradrace.views.report import write_sweep_figures

    write_sweep_figures(sweep, folder)


class Comparison(Results):
    """A race's tables, which docs/results.md describes."""

    @property
    def verdict(self) -> dict[str, str]:
        """In words, on "work", on "seconds", and on "test" if the fastest generalizes worse."""
        return dict(self.manifest["verdict"])

    @property
    def winner(self) -> str | None:
        """The racer that needs clearly the least work, if there is one."""
        return self.manifest["winner"]

    @property
    def ranking(self) -> pd.DataFrame:
        return self.tables["ranking"]

    @property
    def costs(self) -> pd.DataFrame:
        return self.tables["costs"]

    @property
    def trials(self) -> pd.DataFrame:
        return self.tables["trials"]

    def plot(self, ax: "Axes | None" = None, kind: str = "work") -> "Axes":
        """Draw each optimizer's "work" to arrive, "test_loss", "test_accuracy" or "paths"."""
        from gradrace.views.figures.kinds import of_race

        return of_race(self, kind).plot(ax)

    def report(self, path: str | Path = "report.html") -> Path:
        """Write the report as one self-contained page. It replaces no file but a report."""
        from gradrace.views.report import write_race_page

        write_race_page(self, page := Path(path).expanduser())
        return page

    def __repr__(self) -> str:
        return terminal.as_text(terminal.race(self))

    def _repr_html_(self) -> str:
        from gradrace.views.pages import table_html

        terms = " ".join([*openings.race(self), method.intervals(self)])
        answers = [words for on, words in self.verdict.items() if on != "seconds"]
        lines = [*answers, terms, *self.manifest["notes"], *text.advice(self)]
        return table_html(tables.ranking(self), lines)
