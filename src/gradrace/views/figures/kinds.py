"""What `.plot(kind=...)` draws: one panel, for the user's own axes."""

from collections.abc import Callable, Mapping
from functools import partial

from gradrace.errors import InputError, unknown
from gradrace.results.store import METRICS, Results
from gradrace.views.figures import held_out, paths, race, sweeps
from gradrace.views.figures.chart import Chart


def of_sweep(results: Results, kind: str) -> Chart:
    tests = {name: partial(held_out.of_sweep, results, [name]) for name in METRICS}
    charts = {"loss": partial(sweeps.curves, results), "paths": partial(paths.of_sweep, results)}
    return _chosen(results, kind, {**charts, **tests})


def of_race(results: Results, kind: str) -> Chart:
    tests = {name: partial(held_out.of_race, results, [name]) for name in METRICS}
    charts = {
        "work": partial(race.arrival_costs, results, ["work"]),
        "paths": partial(paths.of_race, results, together=True),
    }
    return _chosen(results, kind, {**charts, **tests})


def _chosen(results: Results, kind: str, charts: Mapping[str, Callable[[], Chart]]) -> Chart:
    if kind not in charts:
        raise unknown("kind of plot", kind, charts)
    if kind == "paths" and not paths.are_in(results):
        count = results.weights.shape[1]
        cause = "these results hold none" if count == 2 else f"this model has {count:,}"
        raise InputError(f"Paths are kept for models of two weights, and {cause}.")
    if kind in METRICS and kind not in held_out.metrics(results):
        needs = "test rows" if kind == "test_loss" else "test rows and a classifier"
        raise InputError(
            f"These results hold no curves of {kind}, which needs {needs}. "
            "gradrace.load(...) holds rows out."
        )
    return charts[kind]()
