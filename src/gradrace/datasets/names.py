"""Names for columns that have none. A sparse matrix may have too many to hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class DefaultNames(Sequence[str]):
    """x1, x2 and so on, each made when it is asked for. It equals the tuple of them."""

    width: int
    has_bias: bool = False  # whether the last is the bias

    def __len__(self) -> int:
        return self.width

    def __getitem__(self, index: Any) -> Any:
        position = range(self.width)[index]
        if isinstance(position, range):
            return tuple(self[j] for j in position)
        return "bias" if self.has_bias and position == self.width - 1 else f"x{position + 1}"

    def __eq__(self, other: object) -> bool:
        if isinstance(other, DefaultNames):
            return vars(self) == vars(other)
        return isinstance(other, tuple) and len(other) == self.width and other == self[:]
