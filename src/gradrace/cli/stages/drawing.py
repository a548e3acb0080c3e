"""The last stage: figures, claims and the report, from what the other stages stored."""

from collections import ChainMap
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, cast

from gradrace.cli.stages.figures import Outputs, all_plots
from gradrace.cli.stages.layout import POSTS, SWEEPS, Layout
from gradrace.files import write_text
from gradrace.posts.claims import Evidence, check_claims
from gradrace.race.ranking import judge
from gradrace.results.manifest import Manifest, Request
from gradrace.results.store import Results, read
from gradrace.views import report
from gradrace.views.figures.plot import save_all

if TYPE_CHECKING:
    from gradrace.cli.config import Config


def plot(config: "Config", at: Layout) -> None:
    finish(at.outputs, config.pipeline.optimizers, "make figures", {"kind": "pipeline"})


def finish(folder: Path, optimizers: Sequence[str], command: str, request: Request) -> None:
    """Draw, and leave a manifest from which `gradrace report` can draw again."""
    draw(folder, optimizers, command)
    manifest = cast(Manifest, {"kind": "pipeline", "request": request, "optimizers": optimizers})
    Results(manifest | {"command": command}, {}).write(folder)


def draw(folder: Path, optimizers: Sequence[str], command: str) -> None:
    outputs = _read(folder, optimizers)
    outputs.race.manifest["command"] = command
    sections = all_plots(outputs)
    save_all(ChainMap(*sections.values()), folder / "figures")
    claims = check_claims(Evidence(outputs.studies, outputs.post_times))
    write_text(folder / "claims.md", report.claims_page(claims))
    write_text(folder / report.NAME, report.pipeline_page(outputs.race, sections, claims))


def _read(folder: Path, optimizers: Sequence[str]) -> Outputs:
    times = read(folder / "times" / "runs").tables
    sweeps = {key: [folder / "sweeps" / name / key for name in optimizers] for key in SWEEPS}
    studies = [study for post in POSTS for study in (folder / "posts" / post).iterdir()]
    return Outputs(
        trained=[read(folder / "train" / name) for name in optimizers],
        train_times=times["bars"],
        studies={study.name: read(study) for study in studies if study.is_dir()},
        post_times=read(folder / "times" / "posts").tables["bars"],
        sweeps={key: [read(p) for p in paths if p.exists()] for key, paths in sweeps.items()},
        noise=read(folder / "noise"),
        race=judge(read(folder / "race"), times["clock"]),
    )
