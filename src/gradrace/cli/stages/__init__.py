"""The pipeline's stages, which DVC and `gradrace reproduce` both run."""

import importlib
import sys

from gradrace.cli.main import plain_errors

MODULES = {"download": "data", "preprocess": "data", "plot": "drawing"}  # the rest are in training


def main() -> None:
    """Run one stage in the current folder: `python -m src.stage train adam`."""
    name, *arguments = sys.argv[1:]
    with plain_errors():
        from gradrace.cli.config import configure
        from gradrace.cli.stages.layout import CHECKOUT

        module = importlib.import_module(f"{__name__}.{MODULES.get(name, 'training')}")
        getattr(module, name)(configure(), CHECKOUT, *arguments)
