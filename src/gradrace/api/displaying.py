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

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the loss curves, of the six settings that ended lowest at most."""
        from gradrace.views.figures.sweeps import curves

        return curves(self).plot(ax)

    def _repr_html_(self) -> str:
        from gradrace.views.pages import table_html

        lines = [" ".join(openings.sweep(self)), *self.manifest["notes"]]
        return table_html(tables.settings(self, terminal.SHOWN), lines)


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

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each optimizer's work to arrive, tuned and untuned, with its interval."""
        from gradrace.views.figures.race import arrival_costs

        return arrival_costs(self, ["work"]).plot(ax)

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
        lines = [self.verdict["work"], terms, *self.manifest["notes"], *text.advice(self)]
        return table_html(tables.ranking(self), lines)
