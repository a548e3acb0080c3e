"""A panel's axes: their ends, ticks and labels. Panels that share a scale work it out once."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
LARGEST = 1e30  # matplotlib overflows on what a diverged run reaches
STEEP, DEEPEST = 300, 1e-12  # the fall from which losses get a log axis, and where that ends
WORK = "Work (full gradients)"
KEYS = {"alpha": "Step size α", "beta": "Momentum β", "batch_size": "Batch size (rows)"}


@dataclass(frozen=True)
class Scale:
    label: str
    kind: Literal["linear", "log", "symlog", "names"]
    low: float
    high: float
    ticks: Mapping[float, str]
    strip: float | None = None  # from here to `high` lies what never got there

    @property
    def missed(self) -> float:
        """The middle of the strip."""
        return float(np.sqrt((self.strip or self.high) * self.high))

    def with_strip(self, label: str, share: float) -> "Scale":
        """A log scale with room beyond its end for infinite costs."""
        wider = replace(self, strip=self.high, high=self.high * (self.high / self.low) ** share)
        clear = self.high / (self.high / self.low) ** (share / 2)  # of the strip's label
        ticks = {value: text for value, text in self.ticks.items() if value <= clear}
        return replace(wider, ticks=ticks | {wider.missed: label})


def linear(label: str, values: ArrayLike, ticks: int = 5, margin: float = 0.04) -> Scale:
    """Around the finite values."""
    finite = _finite(values)
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 1.0)
    room = margin * (high - low) if high > low else 0.05 * abs(high) or 0.5
    low, high = low - room, high + room
    places = MaxNLocator(ticks, steps=[1, 2, 5, 10]).tick_values(low, high)
    is_plain = 1e-3 <= max(-low, high) < 1e6
    texts = {
        place: (f"{place:,.8g}" if is_plain or not place else _power(place, 7)).replace("-", "−")
        for place in places
        if low <= place <= high
    }
    return Scale(label, "linear", low, high, texts)


def log(label: str, values: ArrayLike, ticks: int = 5, margin: float = 1.3) -> Scale:
    """Around the values that it can show, with at most so many ticks."""
    finite = _finite(values)
    shown = finite[finite > 0].clip(min=1 / LARGEST)
    low, high = (shown.min() / margin, shown.max() * margin) if shown.size else (0.9, 11.0)
    return Scale(label, "log", low, high, _log_ticks(low, high, ticks))


def of_losses(label: str, values: ArrayLike) -> Scale:
    """Logarithmic where they fall by orders of magnitude towards 0."""
    finite = _finite(values)
    if not finite.size or finite.min() < 0 or finite.max() <= STEEP * finite.min():
        return linear(label, values)
    return log(label, finite.clip(min=DEEPEST * finite.max()))


def ceiling(bands: pd.DataFrame) -> float:
    """Above this, a loss has diverged, and leaves its panel."""
    start = bands["median"][bands["update"] == 0].max()
    return float(start + max(2 * abs(start), (start - bands.low.min()) / 2))


def counts(label: str, most: float, ticks: int = 5) -> Scale:
    """A log scale that starts at 0."""
    high = max(most, 1)
    whole = {at: text for at, text in _log_ticks(1, high, ticks).items() if at == int(at)}
    return Scale(label, "symlog", 0, high, {0: "0", **whole})


def names(label: str, texts: Iterable[str], downward: bool = False) -> Scale:
    """Name i lies at i."""
    ticks: dict[float, str] = dict(enumerate(texts))
    ends = (len(ticks) - 0.5, -0.5) if downward else (-0.5, len(ticks) - 0.5)
    return Scale(label, "names", *ends, ticks)


def of_key(key: str, values: ArrayLike, ticks: int = 5) -> Scale:
    return (linear if key == "beta" else log)(KEYS[key], values, ticks)


def number(value: float) -> str:
    """A tick's label, in plain text: mathtext is slow."""
    if 0.99e-2 <= value < 1.01e3:
        return f"{value:,.6g}"
    return _power(value, 1)


def _power(value: float, decimals: int) -> str:
    digits, exponent = f"{value:.{decimals}e}".split("e")
    factor = "" if float(digits) == 1 else f"{float(digits):.8g}×"
    return f"{factor}10{str(int(exponent)).translate(SUPERSCRIPTS)}"


def _log_ticks(low: float, high: float, most: int) -> dict[float, str]:
    """The finest round values of which there are few enough."""
    exponents = np.arange(np.floor(np.log10(low)), np.ceil(np.log10(high)) + 1)
    choices = [
        np.outer(10**exponents, digits).ravel() for digits in (range(1, 10), (1, 2, 5), (1, 3))
    ]
    choices += [10 ** exponents[exponents % stride == 0] for stride in (1, 2, 3, 5, 10, 30)]
    for choice in choices:
        inside = choice[(low <= choice) & (choice <= high)]
        ticks = {value: number(value) for value in inside}
        if len(ticks) <= most:
            break
    short = {value: text for value, text in ticks.items() if "×" not in text}
    return short if len(short) > 1 else ticks


def _finite(values: ArrayLike) -> np.ndarray:
    array = np.asarray(values, float)
    finite: np.ndarray = array[np.isfinite(array)]
    return finite.clip(-LARGEST, LARGEST)
