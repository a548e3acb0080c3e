"""A PyTorch optimizer as a step of the loop. PyTorch is imported only once there is one."""

import contextlib
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from gradrace.compile.cache import digest
from gradrace.compile.fingerprint import ingredients, is_library
from gradrace.compile.shipping import with_neighbours
from gradrace.compile.user_file import blame
from gradrace.core.arrays import Matrix, Vector
from gradrace.core.blocks import Shape, unpacked
from gradrace.core.objective import Objective
from gradrace.errors import InputError
from gradrace.optimizers.step import Step
from gradrace.optimizers.step_source import PER_NUMBER
from gradrace.optimizers.torch_run import TorchRule, TorchRun


class TorchStep(Step):
    """The optimizer keeps its own state. The loop sees only the weights that are scored."""

    rule: TorchRule
    slabs, scored_slab, needs = 1, 0, frozenset({"loss", "grad"})

    @cached_property
    def fingerprint(self) -> str:
        rule, classes = self.rule, self.rule.cls.__mro__
        # PyTorch wraps a class's `step` on first use, so that wrapper must not count.
        code = [
            inspect.unwrap(member) if inspect.isfunction(member) else member
            for cls in classes
            if not is_library(cls.__module__)
            for name, member in vars(cls).items()
            if (callable(member) or not name.startswith("__"))
            and not (name == "step" and is_library(inspect.unwrap(member).__module__))
        ]
        libraries = [inspect.getmodule(cls) for cls in classes if is_library(cls.__module__)]
        parts = [rule.cls.__name__, code, libraries, dict(rule.arguments), dict(rule.places)]
        with with_neighbours(rule):
            found = ingredients(parts, skipped=classes)
        return digest(found, self.settings, rule.products)

    def array_size(self, rows: int, blocks: Sequence[Shape], settings: Mapping[str, Any]) -> int:
        return 0

    def plain(self) -> Callable[..., float]:
        run: TorchRun

        def step(
            f: Objective, t: int, old: Matrix, new: Matrix, _: Vector, settings: Vector
        ) -> float:
            nonlocal run
            if t == 1:
                seed = np.random.randint(2**31)  # noqa: NPY002 (the loop seeds it for each run)
                run = self.start(old[0], unpacked(f.shapes), settings, seed)
            gradients = run.update(f, float(settings[0]) if "alpha" in self.settings else None)
            new[0] = run.scored()
            return PER_NUMBER * gradients * run.numbers() + self.rule.products

        return step

    def start(self, w: Vector, shapes: Sequence[Shape], settings: Vector, seed: int) -> TorchRun:
        import torch

        torch.default_generator.manual_seed(seed)
        named = dict(zip(self.settings, settings.tolist(), strict=True))
        return TorchRun(self.rule, named, w.copy(), shapes)

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        import torch

        with torch.random.fork_rng(devices=[]), with_neighbours(self.rule):
            yield

    def blame(self, error: BaseException) -> InputError:
        cls = self.rule.cls
        step = inspect.unwrap(cls.step)
        if not is_library(step.__module__):
            return blame(error, step.__code__.co_filename, step.__code__.co_firstlineno)
        return InputError(f"{cls.__name__} cannot run here: {error}")
