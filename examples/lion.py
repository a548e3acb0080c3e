import numpy as np

import gradrace


@gradrace.optimizer(
    batch_size=16,
    tune={"alpha": (1e-4, 1), "beta": (0, 0.99), "batch_size": (4, "full")},
)
def lion(f, w, m, alpha=0.003, beta=0.9, beta2=0.99):
    """Chen et al. (2023): step by the sign of a blend of the momentum and the gradient."""
    g = f.grad(w)
    w = w - alpha * np.sign(beta * m + (1 - beta) * g)
    m = beta2 * m + (1 - beta2) * g
    return w, m
