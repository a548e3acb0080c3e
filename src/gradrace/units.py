"""Numbers as people read them."""


def significant(value: float) -> str:
    """Three significant digits, with no exponent for large numbers."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def as_loss(value: float) -> str:
    """For a message: four decimals, unless the loss is too small or too large for them."""
    return f"{value:.4f}" if 0.1 <= abs(value) < 1000 else f"{value:.6g}"


def in_seconds(value: float) -> str:
    unit, size = ("s", 1) if value >= 1 else ("ms", 1e-3) if value >= 1e-3 else ("µs", 1e-6)
    return f"{significant(value / size)} {unit}"
