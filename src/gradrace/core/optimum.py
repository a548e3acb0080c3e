"""The least loss of a problem, and how it is known."""

from dataclasses import dataclass
from typing import Literal

# On separable and partly separable data the loss is an infimum.
# A known optimum is one that the model itself states.
Kind = Literal["known", "finite", "separable", "partly separable", "unconfirmed", "best known"]


@dataclass(frozen=True)
class Optimum:
    loss: float
    kind: Kind
    gradient_norm: float | None = None
    decrement: float | None = None
    redundant: tuple[int, ...] = ()  # columns that are combinations of those before them
    collinear: tuple[int, ...] = ()  # columns that so nearly are that a Hessian cannot tell

    @property
    def confirmed(self) -> bool:
        """Whether no run can go lower."""
        return self.kind not in ("unconfirmed", "best known")

    def describe(self) -> str:
        if self.kind == "known":
            return f"The optimum is {self.loss:.8g}, as the model states."
        if self.kind == "best known":
            return (
                f"The best known loss is {self.loss:.6g}, where a pilot's best setting typically "
                "ends. A run may go lower."
            )
        evidence = f"gradient norm {self.gradient_norm:.0e}, Newton decrement {self.decrement:.0e}"
        if self.kind == "finite":
            return f"The optimum is {self.loss:.8g} ({evidence})."
        if self.kind == "unconfirmed":
            return (
                f"The optimum is not confirmed. The least loss found is {self.loss:.8g} "
                f"({evidence}). Drop nearly collinear columns, or set l2, say l2=0.001."
            )
        return (
            f"The data is {self.kind}, so no finite optimum exists: the weights grow without end "
            f"as the loss nears its infimum, {self.loss:.8g} ({evidence}). "
            "Set l2, say l2=0.001, for a finite optimum."
        )
