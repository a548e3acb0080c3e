"""One run of a PyTorch optimizer, on gradients that it gets from the objective."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gradrace.core.arrays import Vector
from gradrace.core.blocks import Shape, split
from gradrace.core.objective import Objective


@dataclass(frozen=True)
class TorchRule:
    cls: Any  # a subclass of torch.optim.Optimizer
    arguments: Mapping[str, Any]
    places: Mapping[str, str]  # for each setting, its argument: "lr", or "betas.0" for a member
    products: float = 0.0  # operations in the matrix products of one update

    @property
    def __name__(self) -> str:
        """For the manifest, which has a function's."""
        return str(self.cls.__name__)

    def __call__(self, parameters: list[Any], settings: Mapping[str, float]) -> Any:
        arguments = dict(self.arguments)
        for key, value in settings.items():
            name, _, member = self.places[key].partition(".")
            if member:
                old, i = arguments[name], int(member)
                arguments[name] = (*old[:i], value, *old[i + 1 :])
            else:
                is_whole = isinstance(arguments[name], int) and name != "lr"
                arguments[name] = type(arguments[name])(value) if is_whole else value
        return self.cls(parameters, **arguments)


class TorchRun:
    """The optimizer's parameters share their memory with the flat vector `w`."""

    def __init__(
        self, rule: TorchRule, settings: Mapping[str, float], w: Vector, shapes: Sequence[Shape]
    ) -> None:
        import torch

        self.torch, self.w, self.shapes, self.lr = torch, w, shapes, settings.get("alpha")
        self.parameters = [torch.nn.Parameter(torch.from_numpy(W)) for W in split(w, shapes)]
        self.addresses = [p.data_ptr() for p in self.parameters]
        self.optimizer = optimizer = rule(self.parameters, settings)
        self.states = list({id(each.state): each.state for each in self._wrapped()}.values())
        self.has_modes = all(callable(getattr(optimizer, m, None)) for m in ("train", "eval"))
        if self.has_modes:
            optimizer.train()
        self.step = _without_profiler(optimizer)
        # PyTorch's own optimizers ignore a closure that is optional, and their state never grows.
        closure = inspect.signature(optimizer.step).parameters.get("closure")
        is_torchs = inspect.unwrap(optimizer.step).__module__.startswith("torch.optim.")
        self.is_simple = bool(closure and is_torchs and closure.default is None)
        self.takes_closure = bool(closure) and not self.is_simple
        self.counted = 0  # the last result of `numbers`

    def update(self, f: Objective, lr: float | None) -> int:
        """Return how many gradients it took."""
        if lr != self.lr:
            self.lr = lr
            for group in self.optimizer.param_groups:
                group["lr"] = lr
        if not self.takes_closure:
            self._hand_over(f.grad(self.weights()))
            self.step()
            return 1

        # Some optimizers want a gradient before the step, some ask for it, and some do both.
        before = self.weights().copy()
        known, gradients = [f.loss_grad(before)], 1
        self._hand_over(known[0][1].copy())

        def closure() -> Any:
            nonlocal gradients
            if not (known and np.array_equal(before, self.weights())):
                known[:], gradients = [f.loss_grad(self.weights())], gradients + 1
            loss, g = known.pop()
            self._hand_over(g)
            return self.torch.tensor(loss, dtype=self.torch.float64)

        self.step(closure=closure)
        return gradients

    def weights(self) -> Vector:
        if [p.data_ptr() for p in self.parameters] == self.addresses:
            return self.w
        blocks = [p.detach().numpy().ravel() for p in self.parameters]  # after `p.data = …`
        return np.concatenate(blocks, dtype=np.float64)

    def scored(self) -> Vector:
        """A schedule-free optimizer puts its average in place of the weights in `eval` mode."""
        if not self.has_modes:
            return self.weights()
        self.optimizer.eval()
        w = self.weights().copy()
        self.optimizer.train()
        return w

    def numbers(self) -> int:
        """In the weights and the state. Single numbers are free, as `t` is to a rule."""
        if not (self.is_simple and self.counted):
            self.counted = self.w.size + self._numbers_in(self.states)
        return self.counted

    def _wrapped(self) -> Iterator[Any]:
        """The optimizer, and any that it holds, as Lookahead holds another."""
        for held in (self.optimizer, *vars(self.optimizer).values()):
            members = held if isinstance(held, list | tuple) else [held]
            yield from (each for each in members if isinstance(each, self.torch.optim.Optimizer))

    def _numbers_in(self, state: Any) -> int:
        if isinstance(state, self.torch.Tensor):
            return int(state.numel()) if state.ndim else 0
        if isinstance(state, dict | list | tuple):
            return sum(map(self._numbers_in, state.values() if isinstance(state, dict) else state))
        return 0

    def _hand_over(self, g: Vector) -> None:
        for p, G in zip(self.parameters, split(g, self.shapes), strict=True):
            p.grad = self.torch.from_numpy(G)


def _without_profiler(optimizer: Any) -> Any:
    """Its `step`. PyTorch's wrapper takes a third of the time, and matters only if it has hooks."""
    hooks = (getattr(optimizer, f"_optimizer_step_{when}_hooks", True) for when in ("pre", "post"))
    home = getattr(optimizer.step, "__globals__", {}).get("__name__")
    if any(hooks) or home != "torch.optim.optimizer" or not hasattr(optimizer.step, "hooked"):
        return optimizer.step
    return partial(optimizer.step.__wrapped__, optimizer)
