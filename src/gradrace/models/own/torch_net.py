"""A PyTorch module and its loss, as a function of one flat vector of weights."""

import contextlib
import copy
import logging
import threading
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import nn

from gradrace.core.arrays import Matrix, Vector
from gradrace.core.work import LARGE, NONLINEARITY, RowCosts
from gradrace.errors import InputError
from gradrace.models.own.torch_targets import wanted_by

if TYPE_CHECKING:
    from gradrace.models.own.torch_model import TorchModel

_one_at_a_time = threading.RLock()  # PyTorch's generator and its count of threads are global
log = logging.getLogger("gradrace")


class Net:
    """Frozen parameters and buffers are no weights. They stay as seed 0 made them."""

    def __init__(self, model: "TorchModel", sample: Matrix) -> None:
        self.model, self.sample = model, sample
        with model.running():
            self.module = self._built(seed=0)
            self.parameters = _trainable(self.module)
            if not self.parameters:
                raise InputError("the module has no parameter to train.")
            if not np.array_equal(self.start(0), _flat(self.module)):
                raise InputError("the module's start must come from PyTorch's own random numbers.")
            self.loss = model.loss
            if isinstance(self.loss, nn.Module):
                self.loss = copy.deepcopy(self.loss).double()
            self.w, self.g = _flat(self.module), _flat(self.module)
            self._share_weights()
            self.output_shape = self._try_module()
            self.targets = wanted_by(self.loss, self.output_shape)

    def __reduce__(self) -> tuple[object, ...]:
        return Net, (self.model, self.sample)

    def start(self, seed: int) -> Vector:
        return _flat(self._built(seed))

    def loss_grad(self, w: Vector, X: Matrix, y: Vector, with_gradient: bool) -> tuple[float, Any]:
        if len(y) == 1:  # the mean is the same, and `squeeze()` would drop the rows' axis
            X, y = X.repeat(2, axis=0), y.repeat(2)
        with self._using(w, len(y) * self.costs.gradient), torch.set_grad_enabled(with_gradient):
            outputs = self.module(torch.from_numpy(X))
            try:
                loss = self.loss(outputs, self.targets.of(y))
            except RuntimeError as error:  # as some losses do on NaN
                raise error if outputs.isfinite().all() else FloatingPointError(error) from None
            if loss.numel() != 1:
                raise InputError("the loss must be one number: the mean over the rows.")
            if not with_gradient:
                return loss.item(), None
            self.g[:] = 0
            loss.backward(inputs=[*self.parameters.values()])
            return loss.item(), self.g.copy()

    def outputs(self, w: Vector, X: Matrix) -> Matrix:
        with self.model.running(), self._using(w, len(X) * w.size), torch.no_grad():
            return np.array(self.module(torch.tensor(X)).numpy())

    @cached_property
    def costs(self) -> RowCosts:
        """Products as PyTorch counts them, or else as if each weight were used once."""
        from torch.utils.flop_counter import FlopCounterMode  # slow to import

        with self._using(self.w, 0), torch.enable_grad(), FlopCounterMode(display=False) as counter:
            outputs = self.module(torch.tensor(self.sample))
            forward = counter.get_total_flops()
            torch.autograd.grad(outputs.sum(), [*self.parameters.values()], allow_unused=True)
            backward = counter.get_total_flops() - forward
        rows, once = len(self.sample), 2 * self.w.size
        loss = max(forward / rows, once) + NONLINEARITY * outputs.numel() / rows
        gradient = loss + max(backward / rows, once)
        return RowCosts(loss, gradient, hessian=0.0, hvp=2 * gradient)

    def note_dropout(self) -> None:
        if any("Dropout" in type(layer).__name__ for layer in self.module.modules()):
            log.warning("Dropout is off, so that the loss is a function of the weights.")

    def require_outputs(self, classes: int) -> None:
        outputs = int(np.prod(self.output_shape[1:]))
        if max(outputs, 2) < classes:
            with self.model.running():
                raise InputError(f"the data has {classes} classes, so give it {classes} outputs.")

    def _built(self, seed: int) -> Any:
        """As after `torch.manual_seed(seed)`, in float64 and in eval mode."""
        with _one_at_a_time, torch.random.fork_rng(devices=[]), torch.inference_mode(False):
            torch.default_generator.manual_seed(seed)
            module = self.model.make_module()
            if not isinstance(module, nn.Module):
                raise InputError(f"make_module must return a torch.nn.Module, not {module!r}.")
            _refuse_batch_norm(module)
            if any(map(nn.parameter.is_lazy, module.parameters())):
                module(torch.tensor(self.sample, dtype=torch.get_default_dtype()))
            return copy.deepcopy(module).to("cpu", torch.float64).eval()  # the user may keep it

    def _share_weights(self) -> None:
        """Make the parameters views of `w`, and their gradients of `g`. One copy moves them all."""
        sizes = [each.numel() for each in self.parameters.values()]
        parts = (torch.from_numpy(flat).split(sizes) for flat in (self.w, self.g))
        for each, w, g in zip(self.parameters.values(), *parts, strict=True):
            each.data, each.grad = w.view(each.shape), g.view(each.shape)

    def _try_module(self) -> tuple[int, ...]:
        rows, columns = self.sample.shape
        try:
            with torch.no_grad():
                outputs = self.module(torch.tensor(self.sample))
        except RuntimeError as error:
            advice = f"The module is given float64 rows of {columns} columns."
            raise InputError(f"{error}. {advice}").with_traceback(error.__traceback__) from error
        if not isinstance(outputs, torch.Tensor) or outputs.shape[:1] != (rows,):
            raise InputError("the module must return one tensor, with a row for each row of X.")
        return tuple(outputs.shape)

    @contextlib.contextmanager
    def _using(self, w: Vector, operations: float) -> Iterator[None]:
        """A small call gets one thread: on a busy machine, waiting for a second takes longer."""
        with _one_at_a_time:
            self.w[:], threads = w, torch.get_num_threads()
            if operations < LARGE:
                torch.set_num_threads(1)
            try:
                yield
            finally:
                torch.set_num_threads(threads)


def _trainable(module: Any) -> dict[str, Any]:
    return {name: each for name, each in module.named_parameters() if each.requires_grad}


def _flat(module: Any) -> Vector:
    return np.concatenate([each.detach().numpy() for each in _trainable(module).values()], None)


def _refuse_batch_norm(module: Any) -> None:
    for layer in module.modules():
        if isinstance(layer, nn.modules.batchnorm._BatchNorm) and layer.training:
            raise InputError(
                "batch norm makes each row's loss depend on its batch, so racers with different "
                "batch sizes would minimize different things. Use torch.nn.LayerNorm, or return "
                "module.eval() to keep the stored statistics."
            )
