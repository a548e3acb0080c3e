"""Where the stages keep their files. dvc.yaml names the same paths."""

from dataclasses import dataclass
from pathlib import Path

POSTS = ("newton_and_adam", "adam_on_xor")
SWEEPS = ("alpha", "beta", "batch_size")


@dataclass(frozen=True)
class Layout:
    data: Path
    outputs: Path

    @property
    def raw(self) -> Path:
        return self.data / "raw" / "processed.cleveland.data"

    @property
    def processed(self) -> Path:
        return self.data / "processed" / "dataset.npz"


CHECKOUT = Layout(Path("data"), Path("outputs"))
