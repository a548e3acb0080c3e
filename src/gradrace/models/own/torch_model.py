"""`gradrace.torch_model`: the user's PyTorch module and loss. Only `torch_net` imports PyTorch."""

import importlib.util
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from gradrace.core.arrays import Flags, Matrix, Vector
from gradrace.core.blocks import Shape
from gradrace.core.kernel import Kernel, ReadyKernel
from gradrace.core.problem import Problem
from gradrace.core.work import RowCosts
from gradrace.datasets import Dataset
from gradrace.errors import InputError
from gradrace.models.own.base import Location, OwnModel, OwnProblem, in_own_units

if TYPE_CHECKING:
    from gradrace.models.own.torch_net import Net

SAMPLE = 7  # rows, on which the module is tried


def torch_model(make_module: Callable[[], Any], loss: Callable[[Any, Any], Any]) -> "TorchModel":
    """A model that minimizes `loss(module(X), y)`, in float64.

    `make_module` builds the module. It is called under each run's seed, for the starting weights.
    """
    if not importlib.util.find_spec("torch"):
        raise InputError("torch_model needs PyTorch: pip install torch.")
    is_module = hasattr(make_module, "state_dict") and not isinstance(make_module, type)
    if is_module or not callable(make_module):
        raise InputError(
            "torch_model takes a function that builds the module, so that each seed has its own "
            "start, as in lambda: torch.nn.Linear(12, 3)."
        )
    if isinstance(loss, type) or not callable(loss):
        raise InputError(
            "The loss must be a function of the outputs and the labels, such as "
            "torch.nn.functional.cross_entropy or torch.nn.MSELoss()."
        )
    caller = sys._getframe(1)
    return TorchModel(
        "torch", Location(caller.f_code.co_filename, caller.f_lineno), make_module, loss
    )


@dataclass(frozen=True, eq=False, repr=False)
class TorchModel(OwnModel):
    make_module: Callable[[], Any]
    loss: Callable[[Any, Any], Any]

    takes_data = True

    def on(self, data: Dataset) -> tuple[Problem, Dataset]:
        from gradrace.models.own.torch_net import Net

        data = data.dense()
        net = Net(self, np.resize(data.X[:SAMPLE], (SAMPLE, data.X.shape[1])))
        net.note_dropout()
        if net.targets.are_classes or (net.targets.boundary is not None and len(data.classes) == 2):
            data = data.as_classes()
            net.require_outputs(len(data.classes))
        else:
            data = in_own_units(data) if len(data.classes) > 2 else data.as_numbers()
        fingerprint = self.fingerprint(self.make_module, self.loss, net.module)
        return TorchProblem(data.X, data.y, self, fingerprint, net, classes=len(data.classes)), data


@dataclass(frozen=True, eq=False)
class TorchProblem(OwnProblem):
    net: "Net"

    @property
    def shapes(self) -> list[Shape]:
        return [tuple(parameter.shape) for parameter in self.net.parameters.values()]

    @property
    def kernel(self) -> Kernel:
        return ReadyKernel(self.in_python)

    def as_written(self, w: Vector, X: Matrix, y: Vector, with_gradient: bool = True) -> Any:
        return self.net.loss_grad(w, X, y, with_gradient)

    @cached_property
    def is_bias(self) -> Flags:
        flags = np.zeros(self.size, bool)
        for name, block in zip(self.net.parameters, self.blocks(flags), strict=True):
            block[...] = "bias" in name.rpartition(".")[2]
        return flags

    @property
    def costs(self) -> RowCosts:
        return self.net.costs

    def start(self, init: str, seed: int | None) -> Vector:
        if init == "zeros" or seed is None:
            return super().start(init, seed)
        return self.net.start(seed)

    def random_start(self, random: np.random.Generator) -> Vector:
        return self.net.start(int(random.integers(2**32)))

    def trivial_loss(self, l2: float) -> float:
        """A module that has been trained before starts lower than any constant guess."""
        return float(np.fmin(self.constant_loss, self.objective(l2).loss(self.net.start(0))))

    def classify(self, w: Vector) -> Vector | None:
        targets = self.net.targets
        if not self.classes or not (targets.are_classes or targets.boundary is not None):
            return None
        outputs = self.net.outputs(w, self.X).reshape(len(self.y), -1)
        if outputs.shape[1] == 1:
            return (outputs[:, 0] > (targets.boundary or 0)).astype(np.float64)
        return np.asarray(outputs[:, : self.classes].argmax(axis=1), np.float64)

    def predict(self, w: Vector) -> Vector:
        outputs = self.net.outputs(w, self.X)
        return outputs[:, 0] if outputs.shape[1:] == (1,) else outputs
