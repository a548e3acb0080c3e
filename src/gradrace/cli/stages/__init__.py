"""The pipeline's stages, which DVC and `gradrace reproduce` both run."""

import importlib
import os
import sys

from gradrace.cli.main import plain_errors

# A stage imports only its own module, since imports are most of a short stage's time.
MODULES = {
    "download": "data",
    "preprocess": "data",
    "sources": "sources",
    "train": "training",
    "sweeps": "training",
    "posts": "studies",
    "race": "racing",
    "times": "timing",
    "plot": "drawing",
}


def main() -> None:
    """Run one stage in the current folder: `python -m src.stage train adam`."""
    name, *optimizer = sys.argv[1:]
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads would start only to be stopped
    with plain_errors():
        from gradrace.cli.config import configure
        from gradrace.cli.stages.layout import CHECKOUT
        from gradrace.cli.stages.tracking import require_tracked

        require_tracked()
        module = importlib.import_module(f"{__name__}.{MODULES[name]}")
        getattr(module, name)(configure(), CHECKOUT, *optimizer)
