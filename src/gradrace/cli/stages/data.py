"""The stages that fetch and prepare the data."""

from pathlib import Path

from gradrace import datasets
from gradrace.cli.config import Config
from gradrace.cli.stages.layout import CHECKOUT, Layout
from gradrace.files import replacing


def download(config: Config, at: Layout) -> None:
    print(datasets.download(at.raw, config.pipeline.url))


def preprocess(config: Config, at: Layout) -> None:
    data = config.data
    dataset = datasets.load(at.raw if data == "cleveland" else data, **vars(config.table))
    datasets.save(dataset, at.processed)
    print(*dataset.audit["lines"], sep="\n")
    if at == CHECKOUT:
        _link_source(Path(data).expanduser(), at.processed.with_name("source"))


def _link_source(file: Path, link: Path) -> None:
    """Make DVC notice an edit to the user's file.

    A stage cannot depend on `data`, which may be a name and not a path. But DVC hashes this out
    through the link, and reruns the stage when the hash changes.
    """
    with replacing(link) as partial:
        if file.is_file():
            partial.symlink_to(file.resolve())
        else:
            partial.write_text(f"{file}\n", encoding="utf-8")
