"""The pipeline's stages, which DVC and `gradrace reproduce` both run."""

import importlib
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
    with plain_errors():
        if name == "plot":
            from gradrace.views import aside

            aside.prepare(f"{__name__}.drawing")
        from gradrace.cli.config import configure
        from gradrace.cli.stages.layout import CHECKOUT
        from gradrace.cli.stages.tracking import require_tracked

        require_tracked()
        module = importlib.import_module(f"{__name__}.{MODULES[name]}")
        getattr(module, name)(configure(), CHECKOUT, *optimizer)
