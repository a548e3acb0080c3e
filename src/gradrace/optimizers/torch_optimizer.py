"""A PyTorch optimizer, entered as it is. The numbers that its class takes become its settings."""

import contextlib
import inspect
import pkgutil
import sys
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from gradrace.errors import InputError, unknown
from gradrace.optimizers.optimizer import Optimizer, Ranges, Value, define, reserved
from gradrace.optimizers.torch_run import TorchRule
from gradrace.optimizers.torch_step import TorchStep
from gradrace.settings.field import built_in
from gradrace.settings.keys import KEYS, check

NO_SETTINGS = ("capturable", "differentiable", "foreach", "fused", "maximize")
VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
RENAMED = {"lr": "alpha", "betas.1": "beta2"}
RENAMED |= dict.fromkeys(("betas.0", "beta", "beta1", "momentum"), "beta")
# Those of the built-in adam and sgd.
ADAPTIVE_STEPS, PLAIN_STEPS, BETAS, BATCHES = (0.001, 3), (0.001, 100), (0, 0.99), (4, "full")


class TorchOptimizer(Optimizer):
    @cached_property
    def step(self) -> TorchStep:
        return TorchStep(self.rule, *self.setting_names, checked=True)


def torch_optimizer(
    cls: Any, batch_size: int | str | None = None, tune: Ranges | None = None, **given: Any
) -> Optimizer:
    """An optimizer from a subclass of `torch.optim.Optimizer`, and further arguments for it.

    Its `lr` is the setting `alpha`, and its `momentum` or first of `betas` is `beta`. Without
    `tune`, a race tunes α, and β and the batch size unless they are given.
    """
    torch = sys.modules.get("torch")  # which any such class has imported
    if not (torch and isinstance(cls, type) and issubclass(cls, torch.optim.Optimizer)):
        raise InputError(
            f"{getattr(cls, '__name__', 'That object')} is no PyTorch optimizer. Give a subclass "
            "of torch.optim.Optimizer, such as torch.optim.NAdam, and not an instance."
        )
    arguments = _arguments(cls, given)
    places = _places(arguments)
    defaults = {key: _value(arguments, place) for key, place in places.items()}
    defaults |= {key: given[key] for key in defaults if key in given and key not in arguments}
    for key in given.keys() - {*arguments, *defaults}:
        raise unknown(f"argument of {cls.__name__}", key, {**arguments, **defaults})

    is_full_batch = issubclass(cls, torch.optim.LBFGS)
    defaults["batch_size"] = ("full" if is_full_batch else 16) if batch_size is None else batch_size
    if tune is None:
        tune = {"alpha": _step_range(defaults["alpha"], arguments)} if "alpha" in defaults else {}
        if "beta" in defaults and not given.keys() & {"beta", places["beta"].partition(".")[0]}:
            tune["beta"] = BETAS
        if batch_size is None and not is_full_batch:
            tune["batch_size"] = BATCHES
    passed = {place.partition(".")[0] for place in places.values()} | given.keys()
    rule = TorchRule(cls, {key: arguments[key] for key in arguments if key in passed}, places)
    name = f"torch_{cls.__name__}" if cls.__name__.lower() in built_in() else cls.__name__
    checked = define(name, rule, defaults, tune, own=True)
    return TorchOptimizer(name, rule, checked.defaults, checked.tune, own=True, compiled=False)


def named(dotted: str) -> Optimizer:
    """From a name such as torch.optim.NAdam. Only the module that it names is imported."""
    try:
        found = pkgutil.resolve_name(dotted)
    except Exception as error:  # the module's own code may raise anything
        if isinstance(error, ModuleNotFoundError) and error.name == "torch":
            raise InputError(f"{dotted} needs PyTorch: pip install torch.") from error
        raise InputError(
            f"The optimizer {dotted} cannot be imported ({error}). Name an installed class, such "
            "as torch.optim.NAdam, or the path of a .py or .yaml file."
        ) from error
    return torch_optimizer(found)


def _arguments(cls: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """Those that the class takes, with their values.

    Of `**options` only a parent's `lr` is assumed, since the class may set the others itself.
    """
    parameters = list(inspect.signature(cls).parameters.values())
    usual = {p.name: _default(p) for p in parameters[1:] if p.kind not in VARIADIC}
    if takes_any := any(p.kind == p.VAR_KEYWORD for p in parameters):
        parents = (inspect.signature(vars(c).get("__init__", cls)).parameters for c in cls.__mro__)
        usual |= next(({"lr": _default(each["lr"])} for each in parents if "lr" in each), {})
    if "alpha" in usual and "alpha" in given and "lr" not in given:
        raise InputError(
            f"{cls.__name__} has an alpha of its own. Give the step size as lr, and that one as "
            "own_alpha."
        )
    for key, value in given.items():
        if key in usual or (takes_any and key not in RENAMED.values()):
            is_float = type(value) is int and isinstance(usual.get(key), float)
            usual[key] = float(value) if is_float else value
    return usual


def _default(parameter: inspect.Parameter) -> object:
    default, annotation = parameter.default, str(parameter.annotation)
    if parameter.name == "lr":
        return 0.01 if default is not None and not isinstance(default, int | float) else default
    is_float = "float" in annotation or (default == 0 and "int" not in annotation)
    return float(default) if type(default) is int and is_float else default


def _places(arguments: Mapping[str, Any]) -> dict[str, str]:
    """For each setting, the argument that it stands for."""
    has_betas = isinstance(arguments.get("betas"), tuple | list)
    places: dict[str, str] = {}
    for place in (*(("betas.0", "betas.1") if has_betas else ()), *arguments):
        key, value = RENAMED.get(place, place), _value(arguments, place)
        if key in places or (place not in RENAMED and key in (*KEYS, *reserved())):
            key = f"own_{place}"
        if place == "lr" and value is not None:
            places[key] = place
        elif isinstance(value, int | float) and place not in NO_SETTINGS:
            with contextlib.suppress(InputError):  # a value such as eps=0 is passed as it is
                check(key, value, like=value)
                places[key] = place
    return places


def _value(arguments: Mapping[str, Any], place: str) -> Any:
    name, _, member = place.partition(".")
    return arguments[name][int(member)] if member else arguments[name]


def _step_range(alpha: Any, arguments: Mapping[str, Any]) -> tuple[Value, Value]:
    low, high = ADAPTIVE_STEPS if "betas" in arguments else PLAIN_STEPS
    alpha = check("alpha", alpha)
    return min(low, alpha), max(high, alpha)
