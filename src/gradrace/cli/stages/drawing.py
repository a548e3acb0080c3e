"""The last stage: figures, claims and the report, from what the other stages stored."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

from gradrace.cli.stages.layout import POSTS, SKIPPED, SWEEPS, Layout, place_of
from gradrace.posts import figures as post_figures
from gradrace.posts import report as post_report
from gradrace.posts.claims import Claim, Finding, check_claims
from gradrace.posts.evidence import Evidence
from gradrace.race.ranking import judge
from gradrace.results.manifest import Manifest, Request
from gradrace.results.store import Results, read
from gradrace.views import aside, report, text
from gradrace.views.figures import race as race_figures
from gradrace.views.figures import sweeps
from gradrace.views.figures.pictures import EVERY_FORMAT, Charts, Pictures, render_all

if TYPE_CHECKING:
    from gradrace.cli.config import Config


def plot(config: "Config", at: Layout) -> None:
    finish(at, config.pipeline.optimizers, "make figures", {"kind": "pipeline"})


def finish(at: Layout, optimizers: Sequence[str], command: str, request: Request) -> None:
    """Leave a manifest from which `gradrace report` can draw again, and draw."""
    manifest = cast(Manifest, {"kind": "pipeline", "request": request, "optimizers": optimizers})
    at.store(Results(manifest | {"command": command}, {}))
    draw(at.outputs, optimizers, command, at.outputs)


def draw(folder: Path, optimizers: Sequence[str], command: str, out: Path) -> None:
    others = aside.start(partial(_posts_and_sweeps, folder, optimizers))
    race = read_race(folder, command)
    report.write_ranking(race, out)
    of_race = render_all(race_figures.charts(race), EVERY_FORMAT)
    findings, of_others = others()
    post_report.write_claims(findings, out)
    post_report.write_page(findings, race, report.save({**of_others, **of_race}, out), out)


def _posts_and_sweeps(
    folder: Path, optimizers: Sequence[str]
) -> tuple[Mapping[Claim, Finding], Pictures]:
    evidence = _read_posts(folder)
    charts = {**post_figures.charts(evidence), **_sweep_charts(folder, optimizers)}
    return check_claims(evidence), render_all(charts, EVERY_FORMAT)


def read_race(folder: Path, command: str) -> Results:
    race = read(folder / "race")
    race.manifest["command"] = command
    return judge(race, read(folder / "times" / "runs").tables["clock"])


def _read_posts(folder: Path) -> Evidence:
    studies = [study for post in POSTS for study in (folder / "posts" / post).iterdir()]
    return Evidence(
        studies={study.name: read(study) for study in studies if study.is_dir()},
        times=read(folder / "times" / "posts").tables["bars"],
    )


def _sweep_charts(folder: Path, optimizers: Sequence[str]) -> Charts:
    """Of the stages that take their settings from params.yaml."""
    noise, times = read(folder / "noise"), read(folder / "times" / "runs").tables["bars"]
    places = [folder / "train" / place_of(name) for name in optimizers]
    trained = [read(place) for place in places if not (place / SKIPPED).exists()]
    charts = {
        "noise_heatmap": partial(sweeps.noise_heatmap, noise),
        "loss_curves": partial(sweeps.loss_curves, trained),
        "threshold_bars": partial(sweeps.time_bars, times, text.data_name(noise)),
    }
    for key in SWEEPS:
        paths = [folder / "sweeps" / place_of(name) / key for name in optimizers]
        if swept := [read(path) for path in paths if path.exists()]:
            charts[f"sensitivity_{key}"] = partial(sweeps.sensitivity, swept, key)
    return charts
