"""What was done to the training rows, as plain records, so that it can be done to new rows."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Notation:
    """How a column writes its numbers: the decimal mark, and a unit as in $5 or 5 kg."""

    decimal_mark: str = "."
    prefix: str = ""
    suffix: str = ""


@dataclass(frozen=True)
class Numbers:
    """A column of the table that is one column of the matrix."""

    name: str
    notation: Notation
    median: float | None  # fills the gaps, where they are imputed

    @property
    def outputs(self) -> list[str]:
        return [self.name]


@dataclass(frozen=True)
class Categories:
    """A column of the table that is one-hot encoded. Its commonest level and gaps are all zeros."""

    name: str
    commonest: str
    levels: tuple[str, ...]  # the others that have an indicator of their own
    pooled: bool  # whether the rest share one more indicator. If not, they count as the commonest

    @property
    def outputs(self) -> list[str]:
        levels = [*self.levels, "(rare)"] if self.pooled else self.levels
        return [f"{self.name}={level}" for level in levels]


Feature = Numbers | Categories


@dataclass(frozen=True)
class Standardized:
    """A table's features are encoded, centred and scaled, and a bias is added last."""

    header: tuple[str, ...]  # every column of the table, in order
    label: str
    gaps: tuple[str, ...]  # the cells that mean "missing" besides the usual ones
    imputes: bool
    features: tuple[Feature, ...]
    mean: tuple[float, ...]  # of each of the features' outputs
    scale: tuple[float, ...]


@dataclass(frozen=True)
class AsGiven:
    """A matrix is used with its own values."""

    bias: bool = False  # whether a column of ones is added last
    by_name: bool = False  # whether its columns came with names, which new rows must then match


Preparation = Standardized | AsGiven
