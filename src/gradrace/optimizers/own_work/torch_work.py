"""What a PyTorch optimizer does beyond the flat rate: matrix products, or what is never counted."""

from collections.abc import Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
from torch.utils.flop_counter import FlopCounterMode

from gradrace.core.blocks import Shape, size_of
from gradrace.models.own.torch_targets import Calls
from gradrace.optimizers.torch_optimizer import TorchOptimizer

UPDATES = 20  # enough to meet work that is done only every ten
FACTORIZATIONS = ("cholesky", "det", "inverse", "lu", "matrix_exp", "pinverse", "qr", "svd")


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
        with FlopCounterMode(display=False) as products, Calls() as calls:
            for _ in range(UPDATES):
                run.update(bowl, run.lr)
    costly = [name.replace("linalg_", "linalg.") for name in calls.names if _is_costly(name)]
    reason = f"it calls torch.{costly[-1]}, whose arithmetic is not counted" if costly else None
    rule = replace(step.rule, products=products.get_total_flops() / UPDATES)
    return replace(optimizer, rule=rule, uncounted=reason)


def _is_costly(name: str) -> bool:
    is_linear_algebra = name.startswith(("linalg_", "fft_")) and "norm" not in name
    return is_linear_algebra or name.partition("_")[0] in FACTORIZATIONS or name in FACTORIZATIONS
