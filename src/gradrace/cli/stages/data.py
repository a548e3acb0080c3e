"""The stages that fetch and prepare the data."""

from gradrace import datasets
from gradrace.cli.config import Config
from gradrace.cli.stages.layout import Layout


def download(config: Config, at: Layout) -> None:
    print(datasets.download(at.raw, config.pipeline.url))


def preprocess(config: Config, at: Layout) -> None:
    data = config.data
    dataset = datasets.load(at.raw if data == "cleveland" else data, **vars(config.table))
    datasets.save(dataset, at.processed)
    print(*dataset.audit["lines"], sep="\n")
