"""What a PyTorch optimizer does beyond the flat rate: matrix products, or what is never counted."""

from collections.abc import Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
from torch.overrides import TorchFunctionMode
from torch.utils.flop_counter import FlopCounterMode

from gradrace.core.blocks import Shape, size_of
from gradrace.optimizers.torch_optimizer import TorchOptimizer

UPDATES = 20  # enough to meet work that is done only every ten
FACTORIZATIONS = ("cholesky", "det", "inverse", "lu", "matrix_exp", "pinverse", "qr", "svd")


class _Calls(TorchFunctionMode):  # type: ignore[misc, unused-ignore]
    costly: str | None = None

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "")
        is_linear_algebra = name.startswith(("linalg_", "fft_")) and "norm" not in name
        if is_linear_algebra or name.partition("_")[0] in FACTORIZATIONS or name in FACTORIZATIONS:
            self.costly = name.replace("linalg_", "linalg.")
        return func(*args, **(kwargs or {}))


def with_own_work(optimizer: TorchOptimizer, shapes: Sequence[Shape]) -> TorchOptimizer:
    """Watch some updates on a quadratic. Their mean products are then charged to every update."""
    step, size = optimizer.step, size_of(shapes)
    curvature = np.random.default_rng(0).uniform(0.1, 1, size)
    bowl: Any = SimpleNamespace(
        grad=lambda w: curvature * w, loss_grad=lambda w: (w @ (curvature * w) / 2, curvature * w)
    )
    settings = np.array([optimizer.defaults[key] for key in step.settings], float)
    with step.running():
        run = step.start(np.ones(size), shapes, settings, seed=0)
        with FlopCounterMode(display=False) as products, _Calls() as calls:
            for _ in range(UPDATES):
                run.update(bowl, run.lr)
    reason = calls.costly and f"it calls torch.{calls.costly}, whose arithmetic is not counted"
    rule = replace(step.rule, products=products.get_total_flops() / UPDATES)
    return replace(optimizer, rule=rule, uncounted=reason)
