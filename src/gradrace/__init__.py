"""Which optimizer gets there first, and can you trust that?"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gradrace.api.classes import AdamOptimizer as AdamOptimizer
    from gradrace.api.classes import GradientDescentOptimizer as GradientDescentOptimizer
    from gradrace.api.classes import LogisticRegression as LogisticRegression
    from gradrace.api.classes import NewtonOptimizer as NewtonOptimizer
    from gradrace.api.comparing import compare as compare
    from gradrace.api.comparing import read_results as read_results
    from gradrace.api.estimator import LogisticClassifier as LogisticClassifier
    from gradrace.api.fitting import fit as fit
    from gradrace.api.sweeping import sweep as sweep
    from gradrace.core.arrays import History as History
    from gradrace.datasets import load as load
    from gradrace.models.own.numpy_model import model as model
    from gradrace.models.own.torch_model import torch_model as torch_model
    from gradrace.optimizers.optimizer import optimizer as optimizer
    from gradrace.optimizers.torch_optimizer import torch_optimizer as torch_optimizer

# Each name is imported on first use: together they take seconds, and `--help` needs none.
_HOMES = {
    "AdamOptimizer": "api.classes",
    "GradientDescentOptimizer": "api.classes",
    "History": "core.arrays",
    "LogisticClassifier": "api.estimator",
    "LogisticRegression": "api.classes",
    "NewtonOptimizer": "api.classes",
    "compare": "api.comparing",
    "fit": "api.fitting",
    "load": "datasets",
    "model": "models.own.numpy_model",
    "optimizer": "optimizers.optimizer",
    "read_results": "api.comparing",
    "sweep": "api.sweeping",
    "torch_model": "models.own.torch_model",
    "torch_optimizer": "optimizers.torch_optimizer",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gradrace' has no attribute {name!r}")
    return getattr(importlib.import_module(f"gradrace.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
