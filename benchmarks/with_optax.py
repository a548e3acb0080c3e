"""Adam with optax, under `jit`, `scan` and `vmap`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from benchmarks.timing import Run
from gradrace.core.threads import cores

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_num_cpu_devices", cores())


def logistic_loss(w: Any, X: Any, y: Any) -> Any:
    return optax.sigmoid_binary_cross_entropy(X @ w, y).mean()


def adam(loss: Callable[..., Any], alpha: float) -> list[Callable[..., Any]]:
    """Ways to write a run. Which is the fastest depends on the sizes, so all are timed."""
    return [partial(_train, loss, optax.adam(alpha), first) for first in (False, True)]


def _train(
    loss: Callable[..., Any],
    optimizer: Any,
    gather_first: bool,
    w: Any,
    batches: Any,
    X: Any,
    y: Any,
) -> Any:
    """`batches` is laid out as scores × updates between two scores × rows."""

    def update(carry: Any, batch: Any) -> Any:
        (w, state), data = carry, batch if gather_first else (X[batch], y[batch])
        change, state = optimizer.update(jax.grad(loss)(w, *data), state)
        return (optax.apply_updates(w, change), state), None

    def stretch(carry: Any, some: Any) -> Any:
        carry, _ = jax.lax.scan(update, carry, some, unroll=batches.shape[1] <= 4)
        return carry, loss(carry[0], X, y)

    inputs = (X[batches], y[batches]) if gather_first else batches
    _, losses = jax.lax.scan(stretch, (w, optimizer.init(w)), inputs)
    return jnp.append(loss(w, X, y), losses)


def one(ways: list[Callable[..., Any]], *arguments: Any) -> dict[str, Run]:
    placed = jax.device_put(arguments)
    return {_name(way): partial(_call, jax.jit(way), placed) for way in ways}


def many(ways: list[Callable[..., Any]], w: Any, batches: Any, *data: Any) -> dict[str, Run]:
    """Split over a device for each core. Batches that all runs share have three axes."""
    axes = (0, 0 if batches.ndim == 4 else None, None, None)
    mesh = jax.sharding.Mesh(jax.devices(), "runs")
    layout = [jax.NamedSharding(mesh, jax.P() if a is None else jax.P("runs")) for a in axes]
    split = [jax.device_put(*pair) for pair in zip((w, batches, *data), layout, strict=True)]
    return {_name(way): partial(_call, jax.jit(jax.vmap(way, axes)), split) for way in ways}


def _call(compiled: Callable[..., Any], arguments: Any) -> Any:
    return np.asarray(compiled(*arguments))


def _name(way: Any) -> str:
    return "optax, batches gathered first" if way.args[-1] else "optax"
