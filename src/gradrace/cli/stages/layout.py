"""Where the stages keep their files. dvc.yaml names the same paths."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from gradrace.errors import InputError

if TYPE_CHECKING:
    from gradrace.results.store import Results

POSTS = ("newton_and_adam", "adam_on_xor")
SWEEPS = ("alpha", "beta", "batch_size")
SKIPPED = "skipped.txt"  # in place of results, says why an optimizer does not suit the model


def place_of(optimizer: str) -> str:
    """Where a stage keeps an optimizer's results: under its name, or its file's path."""
    if ".." in Path(optimizer).parts:
        raise InputError(f"In pipeline.optimizers, give the path of {optimizer} without “..”.")
    return optimizer.removeprefix(Path(optimizer).anchor)


@dataclass(frozen=True)
class Layout:
    data: Path
    outputs: Path
    is_hashed: bool = False  # by DVC

    @property
    def raw(self) -> Path:
        return self.data / "raw" / "processed.cleveland.data"

    @property
    def processed(self) -> Path:
        return self.data / "processed" / "dataset.npz"

    def posts_data(self, scale_on: str) -> Path:
        """Kept for the timing, which would import scikit-learn to prepare it again."""
        return self.outputs / "posts" / f"cleveland_scaled_on_{scale_on}.npz"

    def store(self, results: "Results", *folder: str) -> None:
        """Under DVC, dvc.lock says what made a result, so equal numbers get equal hashes."""
        if self.is_hashed:
            bare = results.manifest.copy()
            bare["provenance"], bare["request"] = None, {"kind": bare["kind"]}
            results = replace(results, manifest=bare)
        results.write(self.outputs.joinpath(*folder))


CHECKOUT = Layout(Path("data"), Path("outputs"), is_hashed=True)
