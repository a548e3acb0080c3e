"""The least loss of a problem, and how it is known."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal[
    "known",  # the model itself states it
    "finite",
    "separable",  # then the loss is an infimum, as with the next two
    "partly separable",
    "infimum",  # of a loss that is no cross-entropy
    "unconfirmed",
    "best known",
]


@dataclass(frozen=True)
class Optimum:
    loss: float
    kind: Kind
    gradient_norm: float | None = None
    decrement: float | None = None
    redundant: tuple[int, ...] = ()  # columns that are combinations of those before them
    collinear: tuple[int, ...] = ()  # columns that so nearly are that a Hessian cannot tell
    bound: float | None = None  # on the gap that is left, where no Hessian was formed

    @property
    def confirmed(self) -> bool:
        """Whether no run can go lower."""
        return self.kind not in ("unconfirmed", "best known")

    def describe(self) -> str:
        if self.kind == "known":
            return f"The optimum is {self.loss:.8g}, as the model states."
        if self.kind == "best known":
            return (
                f"The best known loss is {self.loss:.6g}, where a pilot's best setting "
                "typically ends. A run may go lower."
            )
        loss = f"{self.loss:.8g}{self._evidence()}"
        if self.kind == "finite":
            return f"The optimum is {loss}."
        if self.kind == "unconfirmed":
            advice = (
                "On data this large, only a penalty can confirm it. Set or raise l2"
                if self.decrement is None
                else "Drop nearly collinear columns, or set l2"
            )
            return (
                f"The optimum is not confirmed. The least loss found is {loss}. "
                f"{advice}, say l2=0.001."
            )
        cause = "No" if self.kind == "infimum" else f"The data is {self.kind}, so no"
        return (
            f"{cause} finite optimum exists: the weights grow without end as the loss nears its "
            f"infimum, {loss}. Set l2, say l2=0.001, for a finite optimum."
        )

    def _evidence(self) -> str:
        known = {
            "gradient norm": self.gradient_norm,
            "Newton decrement": self.decrement,
            "gap at most": self.bound,
        }
        parts = [f"{name} {value:.0e}" for name, value in known.items() if value is not None]
        return f" ({', '.join(parts)})" if parts else ""
