"""In what form a PyTorch loss wants its labels. It is found by trying, so any function will do."""

import itertools
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch

from gradrace.core.arrays import Vector

# The output from which a binary loss takes the class for 1.
BOUNDARIES = {"binary_cross_entropy_with_logits": 0.0, "binary_cross_entropy": 0.5}


class Targets(NamedTuple):
    are_classes: bool  # as integers
    is_column: bool
    boundary: float | None = None

    def of(self, y: Vector) -> Any:
        labels = y.astype(np.int64) if self.are_classes else y
        return torch.from_numpy(labels[:, None] if self.is_column else labels)


def wanted_by(loss: Callable[[Any, Any], Any], shape: tuple[int, ...]) -> Targets:
    """The first form in which it matters which row has which label, for outputs of this shape.

    That rules out fractions that are cut to integers, and a column that is broadcast against a row.
    """
    outputs = np.random.default_rng(0).uniform(0.1, 0.9, shape)
    errors, accepted = [], []
    for form in itertools.starmap(Targets, itertools.product([False, True], repeat=2)):
        y = np.resize([0.0, 1.0] if form.are_classes else [0.25, 0.75], shape[0])
        try:
            with warnings.catch_warnings(action="ignore"), Calls() as calls:
                one, other = (loss(torch.tensor(outputs), form.of(a)) for a in (y, np.sort(y)))
                matters = not torch.allclose(one, other, rtol=1e-6, atol=0)
        except Exception as error:
            errors.append(error)
            continue
        boundary = next((BOUNDARIES[name] for name in calls.names if name in BOUNDARIES), None)
        if matters:
            return form._replace(boundary=boundary)
        accepted.append(form)
    if not accepted:
        raise errors[0]
    return accepted[0]


class Calls(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Notes which of PyTorch's functions are called."""

    def __init__(self) -> None:
        self.names: list[str] = []

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.names.append(getattr(function, "__name__", ""))
        return function(*args, **kwargs or {})
