"""Adam with optax, under `jit`, `scan` and `vmap`."""

from collections.abc import Callable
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


def adam(loss: Callable[..., Any], alpha: float) -> Callable[..., Any]:
    """A run, whose `batches` are laid out as scores × updates between scores × rows."""
    optimizer = optax.adam(alpha)

    def train(w: Any, batches: Any, X: Any, y: Any) -> Any:
        def update(carry: Any, rows: Any) -> Any:
            w, state = carry
            change, state = optimizer.update(jax.grad(loss)(w, X[rows], y[rows]), state)
            return (optax.apply_updates(w, change), state), None

        def scored(carry: Any, some: Any) -> Any:
            carry, _ = jax.lax.scan(update, carry, some, unroll=len(some) <= 4)
            return carry, loss(carry[0], X, y)

        _, losses = jax.lax.scan(scored, (w, optimizer.init(w)), batches)
        return jnp.append(loss(w, X, y), losses)

    return train


def one(train: Callable[..., Any], *arguments: Any) -> dict[str, Run]:
    compiled, placed = jax.jit(train), jax.device_put(arguments)
    return {"optax, `jit` and `scan`": lambda: np.asarray(compiled(*placed))}


def many(train: Callable[..., Any], w: Any, batches: Any, *data: Any) -> dict[str, Run]:
    """On one device, and split over a device for each core. Shared batches have three axes."""
    axes = (0, 0 if batches.ndim == 4 else None, None, None)
    compiled = jax.jit(jax.vmap(train, axes))
    mesh = jax.sharding.Mesh(jax.devices(), "runs")
    layout = [jax.NamedSharding(mesh, jax.P() if a is None else jax.P("runs")) for a in axes]
    whole = jax.device_put((w, batches, *data))
    split = [jax.device_put(*pair) for pair in zip(whole, layout, strict=True)]
    return {
        "optax, `jit`, `vmap` and `scan`": lambda: np.asarray(compiled(*whole)),
        "optax, `jit`, `vmap` and `scan`, a shard per core": lambda: np.asarray(compiled(*split)),
    }
